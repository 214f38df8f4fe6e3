import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, fchmodSync, fstatSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { pack, type Pack } from "tar-stream";
import { describeBot } from "../../db/bot.ts";
import { hasCluster } from "../../db/cluster.ts";
import { openSnapshot, type Snapshot } from "../../db/dump.ts";
import { Fault } from "../../db/fault.ts";
import { secretCheck } from "../../db/installation.ts";
import { openVault } from "../../db/vault.ts";
import { codeOf } from "../../tools/workspace/folder.ts";
import { FORMAT, interruption, MANIFEST, STREAM, type Manifest } from "../backup/format.ts";
import { addEntry, addTables, addWorkspaces } from "../backup/write.ts";
import { botMismatch } from "../bot.ts";
import type { Config } from "../config.ts";
import { loadConfig } from "../configure.ts";
import { describeDatabase, refuseAbandonedCluster } from "../external-database.ts";
import { connectStorage, findSecret } from "../storage.ts";

type Saved = Pick<Snapshot, "bot" | "counts"> & { workspaces: number };

async function addDatabase(archive: Pack, config: Config, url: string): Promise<Omit<Saved, "workspaces">> {
  await using snapshot = await openSnapshot(url);
  let secret = await findSecret(config);
  if (!secret || secretCheck(openVault(secret)) !== snapshot.secretCheck) {
    console.error("The secret here is not this database's, so the backup holds none.");
    secret = undefined;
  }
  const manifest: Manifest = {
    format: FORMAT,
    createdAt: new Date().toISOString(),
    secret,
    bot: snapshot.bot,
    ...snapshot.contents,
  };
  await addEntry(archive, { name: MANIFEST }, Buffer.from(JSON.stringify(manifest)));
  await addTables(archive, snapshot);
  return { bot: snapshot.bot, counts: snapshot.counts };
}

async function write(config: Config, openOutput: () => Writable): Promise<Saved> {
  const signal = interruption();
  await using storage = await connectStorage(config);
  const archive = pack();
  const gzip = createGzip({ level: 1, chunkSize: 2 ** 18 });

  async function fill(): Promise<Saved> {
    const database = await addDatabase(archive, config, storage.url);
    const workspaces = await addWorkspaces(archive, config.tools.workspaces);
    archive.finalize();
    return { ...database, workspaces };
  }

  let failure: unknown;
  const output = openOutput().on("error", (error) => (failure ??= error));
  try {
    const [, saved] = await Promise.all([pipeline(archive, gzip, output, { signal }), fill()]);
    return saved;
  } catch (error) {
    signal.throwIfAborted();
    const code = codeOf(failure ?? error);
    throw code ? new Fault(`The backup failed (${code}), and nothing was saved.`, { cause: error }) : error;
  }
}

async function writeToOutput(config: Config): Promise<Saved> {
  if (process.stdout.isTTY) throw new Fault("Send the output to a file. With Compose, add -T.");
  if (fstatSync(process.stdout.fd).isFile()) fchmodSync(process.stdout.fd, 0o600);
  const saved = await write(config, () => process.stdout);
  // A pipe may still hold the last bytes, which an exit would drop.
  await new Promise((resolve) => process.stdout.write("", resolve));
  return saved;
}

async function writeToFile(config: Config, file: string): Promise<Saved> {
  if (existsSync(file)) throw new Fault(`${file} exists. Remove it, or choose another name.`);
  // Written aside and renamed, so that a file with this name is always whole.
  const draft = `${file}.${randomUUID()}.part`;
  try {
    const saved = await write(config, () =>
      createWriteStream(draft, { flags: "wx", mode: 0o600, flush: true }),
    );
    await rename(draft, file);
    return saved;
  } finally {
    await rm(draft).catch(() => {});
  }
}

function report(config: Config, { bot, counts, workspaces }: Saved): string {
  const mismatch = botMismatch(bot, config);
  return [
    "The backup is saved. It holds everyone's data and the secret, so keep it private.",
    `  Database:   ${describeDatabase(config)}`,
    `  Bot:        ${bot ? describeBot(bot) : "none recorded"}`,
    `  Chats:      ${counts.chats}`,
    `  Messages:   ${counts.messages}`,
    `  Workspaces: ${workspaces}, from ${config.tools.workspaces.dir}`,
    ...(mismatch ? [mismatch] : []),
  ].join("\n");
}

export async function backup(file: string): Promise<void> {
  const config = loadConfig();
  await refuseAbandonedCluster(config);
  if (!config.settings.DATABASE_URL && !hasCluster(config.dataDir)) {
    throw new Fault(
      `There is no database in ${config.dataDir}. Run this in the folder with Skye's .env, as the user who runs Skye.`,
    );
  }
  const saved = file === STREAM ? await writeToOutput(config) : await writeToFile(config, file);
  console.error(report(config, saved));
}
