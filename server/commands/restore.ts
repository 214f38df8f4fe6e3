/** Everything is loaded aside first, and takes effect only once the whole file has proved sound. */
import { createReadStream } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { openLoad, type Load } from "../../db/dump.ts";
import { Fault } from "../../db/fault.ts";
import { migrations } from "../../db/migrate.ts";
import { codeOf } from "../../tools/workspace/folder.ts";
import {
  damaged,
  FORMAT,
  interruption,
  MANIFEST,
  manifestSchema,
  STREAM,
  type Manifest,
} from "../backup/format.ts";
import { entriesOf, openUnpacker, type Entry } from "../backup/read.ts";
import { workspaceIds } from "../backup/write.ts";
import { botMismatch } from "../bot.ts";
import type { Config } from "../config.ts";
import { loadConfig } from "../configure.ts";
import { describeDatabase, noteExternalDatabase } from "../external-database.ts";
import { connectStorage, secretFile, storedSecret } from "../storage.ts";

type Entries = AsyncGenerator<Entry, void>;

async function readManifest(entries: Entries, { settings }: Config): Promise<Manifest> {
  const { value: first } = await entries.next();
  if (first?.header.name !== MANIFEST) throw damaged();
  const { data: manifest } = manifestSchema.safeParse(await json(first.content).catch(() => null));
  if (!manifest) throw damaged();
  if (manifest.format > FORMAT || manifest.schema > migrations.length) {
    throw new Fault("A newer Skye made this backup. Upgrade Skye.");
  }
  if (settings.SKYE_SECRET && manifest.secret && settings.SKYE_SECRET !== manifest.secret) {
    throw new Fault("SKYE_SECRET is not the backup's secret. Unset it, and the backup's is used.");
  }
  return manifest;
}

async function refuseToOverwrite(
  { dataDir, tools }: Config,
  load: Load,
  { secret }: Manifest,
): Promise<void> {
  const stored = await storedSecret(dataDir);
  const taken = [
    load.isOccupied && "a database",
    (await workspaceIds(tools.workspaces.dir)).length > 0 && `workspaces in ${tools.workspaces.dir}`,
    stored && secret && stored !== secret && `another secret in ${dataDir}`,
  ].filter(Boolean);
  if (taken.length === 0) return;
  throw new Fault(
    `Skye already has ${new Intl.ListFormat("en").format(taken as string[])}. To lose what is there, add --replace.`,
  );
}

async function unpack(entries: Entries, load: Load, { tables }: Manifest, root: string): Promise<void> {
  let { value: entry } = await entries.next();

  async function* piecesOf(table: string): AsyncIterable<Buffer> {
    if (entry?.header.name !== `database/${table}/0`) throw damaged();
    for (; entry?.header.name.startsWith(`database/${table}/`); { value: entry } = await entries.next()) {
      yield* entry.content;
    }
  }

  for (const table of tables) await load.add(table, piecesOf(table));
  await using unpacker = await openUnpacker(root);
  for (; entry; { value: entry } = await entries.next()) await unpacker.add(entry);
  await load.verify();
}

/** Moves the files into place and commits, or else moves them back. */
async function takeOver(
  { dataDir, tools, settings }: Config,
  load: Load,
  { secret }: Manifest,
  staging: string,
) {
  const { dir } = tools.workspaces;
  await using undo = new AsyncDisposableStack();

  async function move(from: string, to: string): Promise<void> {
    await rename(from, to);
    undo.defer(() => rename(to, from));
  }

  for (const id of await workspaceIds(dir)) await move(join(dir, id), join(staging, "old", id));
  for (const id of await workspaceIds(join(staging, "new")))
    await move(join(staging, "new", id), join(dir, id));
  const stored = await storedSecret(dataDir);
  if (secret && secret !== stored && !settings.SKYE_SECRET) {
    const file = secretFile(dataDir);
    await writeFile(`${file}.new`, secret, { mode: 0o600, flush: true });
    if (stored !== undefined) await move(file, `${file}.replaced`);
    await move(`${file}.new`, file);
  }
  await load.commit();
  undo.move();
}

async function run(config: Config, file: string, replace: boolean): Promise<Manifest> {
  const entries = entriesOf(file === STREAM ? process.stdin : createReadStream(file), interruption());
  const manifest = await readManifest(entries, config);
  await using storage = await connectStorage(config);
  await using load = await openLoad(storage.url);
  if (!replace) await refuseToOverwrite(config, load, manifest);
  await load.prepare(manifest);
  // Beside the workspaces, so that moving them is a rename.
  await mkdir(config.tools.workspaces.dir, { recursive: true, mode: 0o700 });
  const staging = await mkdtemp(join(config.tools.workspaces.dir, ".restore-"));
  const tidy = () =>
    rm(staging, { recursive: true }).catch(() => console.error(`Remove ${staging}; it is not needed.`));
  try {
    for (const part of ["new", "old"]) await mkdir(join(staging, part));
    await unpack(entries, load, manifest, join(staging, "new"));
    await takeOver(config, load, manifest, staging);
  } catch (error) {
    const old = join(staging, "old");
    if ((await workspaceIds(old)).length === 0) await tidy();
    else console.error(`Move the earlier workspaces back from ${old}.`);
    throw error;
  }
  await tidy();
  return manifest;
}

export async function restore(file: string, replace: boolean): Promise<void> {
  const config = loadConfig();
  if (file === STREAM && process.stdin.isTTY)
    throw new Fault("Send a backup to the input. With Compose, add -T.");
  const { createdAt, secret, bot } = await run(config, file, replace).catch((error: unknown) => {
    const code = codeOf(error);
    // Postgres's codes for rows that are malformed or contradict each other.
    const known = /^2[23]\w{3}$/.test(code) ? damaged() : error;
    if (!code && !(known instanceof Fault)) throw error;
    const reason = known instanceof Fault ? known.message : `The restore failed (${code}).`;
    throw new Fault(`${reason} Nothing was changed.`);
  });
  console.log(`Restored the backup of ${createdAt} into ${describeDatabase(config)}.`);
  await noteExternalDatabase(config);
  const mismatch = botMismatch(bot, config);
  if (mismatch) console.log(mismatch);
  if (!secret)
    console.log("It holds no secret. Set the original SKYE_SECRET, or run `skye reset-credentials`.");
}
