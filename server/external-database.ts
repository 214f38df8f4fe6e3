/**
 * A data folder remembers that its database is elsewhere. Otherwise a command run without `.env` would pair its
 * workspaces with an abandoned private cluster, or with a new and empty one.
 */
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { Fault } from "../db/fault.ts";
import { codeOf } from "../tools/workspace/folder.ts";
import type { Config } from "./config.ts";

const noteFile = (dataDir: string) => join(dataDir, "external-database");

/** Without the user or the password. */
export function describeDatabase({ settings, dataDir }: Config): string {
  if (!settings.DATABASE_URL) return `the private cluster in ${dataDir}`;
  const { database, host, port } = new pg.Client(settings.DATABASE_URL);
  return `${database} at ${host}:${port}`;
}

/** Call it once the database is known to be this folder's. */
export async function noteExternalDatabase(config: Config): Promise<void> {
  if (!config.settings.DATABASE_URL) return;
  const file = noteFile(config.dataDir);
  await writeFile(file, `${describeDatabase(config)}\n`, { mode: 0o600 }).catch((error: unknown) => {
    // With SKYE_SECRET and SKYE_WORKSPACES_DIR the folder may be read-only, and then no cluster runs in it.
    if (!["EROFS", "EACCES"].includes(codeOf(error)))
      console.error(`Cannot write ${file} (${codeOf(error)}).`);
  });
}

export async function refuseAbandonedCluster({ settings, dataDir }: Config): Promise<void> {
  if (settings.DATABASE_URL) return;
  const file = noteFile(dataDir);
  const database = await readFile(file, "utf8").catch((error: unknown) => {
    if (["ENOENT", "ENOTDIR"].includes(codeOf(error))) return undefined;
    throw new Fault(`Cannot read the data folder ${dataDir} (${codeOf(error)}). Run Skye as its owner.`);
  });
  if (database === undefined) return;
  throw new Fault(
    `The installation in ${dataDir} uses the database ${database.trim()}, but DATABASE_URL is not set. ` +
      "Set it, or run this in the folder with Skye's .env. " +
      `To use the private cluster instead, which has nothing since the move, delete ${file}.`,
  );
}
