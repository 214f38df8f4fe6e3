/** The data folder, the database and the secret: what every command that touches data opens first. */
import { randomBytes } from "node:crypto";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { privateCluster, type Cluster } from "../db/cluster.ts";
import { openDatabase, withClient, type Db } from "../db/database.ts";
import { Fault } from "../db/fault.ts";
import { migrate } from "../db/migrate.ts";
import { checkShape, readShape, type Shape } from "../db/shape.ts";
import { refuseOtherBot } from "./bot.ts";
import type { Config } from "./config.ts";
import { refuseAbandonedCluster } from "./external-database.ts";

export interface Storage extends AsyncDisposable {
  db: Db;
  url: string;
  /** The tables as they were when it was opened. */
  shape: Shape;
  /** Absent with `DATABASE_URL`. */
  cluster?: Cluster;
  close(): Promise<void>;
}

export function secretFile(dataDir: string): string {
  return join(dataDir, "secret");
}

/** The secret in the data folder, if one has been made. */
export async function storedSecret(dataDir: string): Promise<string | undefined> {
  const file = secretFile(dataDir);
  try {
    return (await readFile(file, "utf8")).trim();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw new Fault(`Cannot read ${file} (${code}). Run Skye as the user who owns it.`);
  }
}

export async function findSecret({ settings, dataDir }: Config): Promise<string | undefined> {
  return settings.SKYE_SECRET ?? storedSecret(dataDir);
}

/** Makes a secret where there is none. */
export async function readSecret(config: Config): Promise<string> {
  const found = await findSecret(config);
  if (found !== undefined) return found;
  const file = secretFile(config.dataDir);
  // Written aside and linked, so that of several first starts one wins and none reads half a file.
  const draft = `${file}.${randomBytes(6).toString("hex")}`;
  await writeFile(draft, randomBytes(32).toString("hex"), { mode: 0o600, flush: true });
  await link(draft, file).catch(() => {});
  await rm(draft);
  return (await readFile(file, "utf8")).trim();
}

/** Starts the private cluster where one is used, and connects. Without `prepare`, the schema is left as it is. */
export async function connectStorage(
  config: Config,
  prepare = (db: Db) => db.connection().execute(async () => {}),
): Promise<Storage> {
  const { settings, dataDir } = config;
  await refuseAbandonedCluster(config);
  await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((cause: unknown) => {
    throw new Fault(`Cannot create the data folder ${dataDir}. Set SKYE_DATA_DIR.`, { cause });
  });
  const cluster = settings.DATABASE_URL ? undefined : privateCluster(dataDir);
  await cluster?.ensureRunning();
  const url = cluster?.url ?? settings.DATABASE_URL!;
  let shape: Shape | undefined;
  let checking: Promise<void> | undefined;
  const db = openDatabase(url, explainRefusal);

  /** An update that fails for good is dropped, which must not happen because this process is outdated. */
  async function explainRefusal(): Promise<void> {
    const known = shape;
    if (!known) return;
    // Not on the pool, whose connections may all be waiting for this answer.
    checking ??= withClient(url, (client) => checkShape(client, known)).finally(() => (checking = undefined));
    await checking;
  }

  async function close(): Promise<void> {
    await db.destroy();
    await cluster?.leave();
  }

  try {
    await prepare(db);
    shape = await withClient(url, readShape);
    return { db, url, shape, cluster, close, [Symbol.asyncDispose]: close };
  } catch (cause) {
    await close();
    if (cause instanceof Fault) throw cause;
    // No user data is involved yet, so Postgres's own words are safe, and they are what the operator needs.
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new Fault(`Cannot use the database: ${message || code}. Check DATABASE_URL.`);
  }
}

/** Connects and migrates, unless the database is another bot's. */
export async function openStorage(config: Config): Promise<Storage> {
  return connectStorage(config, async (db) => {
    await refuseOtherBot(db, config);
    await migrate(db);
  });
}
