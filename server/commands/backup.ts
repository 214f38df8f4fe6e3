import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, fchmodSync, fstatSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { pack, type Pack } from "tar-stream";
import { openSnapshot } from "../../db/dump.ts";
import { Fault } from "../../db/fault.ts";
import { secretCheck } from "../../db/installation.ts";
import { openVault } from "../../db/vault.ts";
import { codeOf } from "../../tools/workspace/folder.ts";
import { FORMAT, interruption, MANIFEST, STREAM, type Manifest } from "../backup/format.ts";
import { addEntry, addTables, addWorkspaces } from "../backup/write.ts";
import { parseConfig, type Config } from "../config.ts";
import { readEnvironment } from "../settings.ts";
import { connectStorage, findSecret } from "../storage.ts";

async function addDatabase(archive: Pack, config: Config, url: string): Promise<void> {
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
    ...snapshot.contents,
  };
  await addEntry(archive, { name: MANIFEST }, Buffer.from(JSON.stringify(manifest)));
  await addTables(archive, snapshot);
}

async function write(config: Config, openOutput: () => Writable): Promise<void> {
  const signal = interruption();
  await using storage = await connectStorage(config);
  const archive = pack();
  const gzip = createGzip({ level: 1, chunkSize: 2 ** 18 });

  async function fill(): Promise<void> {
    await addDatabase(archive, config, storage.url);
    await addWorkspaces(archive, config.tools.workspaces);
    archive.finalize();
  }

  let failure: unknown;
  const output = openOutput().on("error", (error) => (failure ??= error));
  await Promise.all([pipeline(archive, gzip, output, { signal }), fill()]).catch((error: unknown) => {
    signal.throwIfAborted();
    const code = codeOf(failure ?? error);
    throw code ? new Fault(`The backup failed (${code}), and nothing was saved.`, { cause: error }) : error;
  });
}

export async function backup(file: string): Promise<void> {
  const config = parseConfig(readEnvironment(), []);
  if (file === STREAM) {
    if (process.stdout.isTTY) throw new Fault("Send the output to a file. With Compose, add -T.");
    if (fstatSync(process.stdout.fd).isFile()) fchmodSync(process.stdout.fd, 0o600);
    await write(config, () => process.stdout);
    // A pipe may still hold the last bytes, which an exit would drop.
    await new Promise((resolve) => process.stdout.write("", resolve));
  } else {
    if (existsSync(file)) throw new Fault(`${file} exists. Remove it, or choose another name.`);
    // Written aside and renamed, so that a file with this name is always whole.
    const draft = `${file}.${randomUUID()}.part`;
    try {
      await write(config, () => createWriteStream(draft, { flags: "wx", mode: 0o600, flush: true }));
      await rename(draft, file);
    } finally {
      await rm(draft).catch(() => {});
    }
  }
  console.error("The backup is saved. It holds everyone's data and the secret, so keep it private.");
}
