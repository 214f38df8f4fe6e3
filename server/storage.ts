/** The data folder, the database and the secret: what every command that touches data opens first. */
import { randomBytes } from "node:crypto";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { privateCluster, type Cluster } from "../db/cluster.ts";
import { openDatabase, type Db } from "../db/database.ts";
import { Fault } from "../db/fault.ts";
import { migrate } from "../db/migrate.ts";
import type { Config } from "./config.ts";

export interface Storage {
  db: Db;
  url: string;
  /** Absent with `DATABASE_URL`. */
  cluster?: Cluster;
  close(): Promise<void>;
}

export function secretFile(dataDir: string): string {
  return join(dataDir, "secret");
}

export async function readSecret({ settings, dataDir }: Config): Promise<string> {
  if (settings.SKYE_SECRET) return settings.SKYE_SECRET;
  const file = secretFile(dataDir);
  const read = async () => (await readFile(file, "utf8")).trim();
  return read().catch(async () => {
    // Written aside and linked, so that of several first starts one wins and none reads half a file.
    const draft = `${file}.${randomBytes(6).toString("hex")}`;
    await writeFile(draft, randomBytes(32).toString("hex"), { mode: 0o600, flush: true });
    await link(draft, file).catch(() => {});
    await rm(draft);
    return read();
  });
}

/** Starts the private cluster where one is used, and connects. The schema is left as it is. */
export async function connectStorage({ settings, dataDir }: Config): Promise<Storage> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((cause: unknown) => {
    throw new Fault(`Cannot create the data folder ${dataDir}. Set SKYE_DATA_DIR.`, { cause });
  });
  const cluster = settings.DATABASE_URL ? undefined : privateCluster(dataDir);
  await cluster?.ensureRunning();
  const url = cluster?.url ?? settings.DATABASE_URL!;
  const db = openDatabase(url);
  return {
    db,
    url,
    cluster,
    async close() {
      await db.destroy();
      await cluster?.leave();
    },
  };
}

export async function openStorage(config: Config): Promise<Storage> {
  const storage = await connectStorage(config);
  try {
    await migrate(storage.db);
    return storage;
  } catch (cause) {
    await storage.close();
    if (cause instanceof Fault) throw cause;
    // No user data is involved yet, so Postgres's own words are safe, and they are what the operator needs.
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new Fault(`Cannot use the database: ${message || code}. Check DATABASE_URL.`);
  }
}
