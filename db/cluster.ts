import { execFile, spawn, type ChildProcess } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chown, lstat, mkdir, mkdtemp, open, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { Fault } from "./fault.ts";
import { packagePath } from "./package.ts";

/** A private PostgreSQL in the data folder, shared by every process that uses the folder. */
export interface Cluster {
  url: string;
  /** Creates and starts it as needed, or adopts the one that runs. */
  ensureRunning(): Promise<void>;
  /** Stops it unless someone else is connected. Close your own connections first. */
  leave(): Promise<void>;
}

const run = promisify(execFile);
const MAX_SOCKET_FOLDER_BYTES = 85;
const START_TIMEOUT_MS = 60_000;
const PROBE = "skye-probe";

/** The folder of PostgreSQL's programs, installed first where the machine has none that suit. */
async function postgresPrograms(major = ""): Promise<string> {
  const script = 'root=$1; . "$root/bin/toolchain.sh"; find_postgres "$2"';
  const finder = spawn("sh", ["-c", script, "sh", packagePath(), major], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [output, [code]] = await Promise.all([finder.stdout.toArray(), once(finder, "close")]);
  if (code !== 0) throw new Fault("PostgreSQL is not installed; the line above says how to get it.");
  return output.join("").trim();
}

/** Postgres refuses to run as root. */
async function serviceUser(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string) =>
    Number((await run("id", [flag, "postgres"]).catch(() => run("id", [flag, "nobody"]))).stdout);
  return { uid: await id("-u"), gid: await id("-g") };
}

const clusterFolder = (dataDir: string) => join(dataDir, "postgres");

export function hasCluster(dataDir: string): boolean {
  return existsSync(join(clusterFolder(dataDir), "PG_VERSION"));
}

export function privateCluster(dataDir: string): Cluster {
  const folder = clusterFolder(dataDir);
  const logFile = join(dataDir, "postgres.log");
  const socketFolder =
    Buffer.byteLength(folder) <= MAX_SOCKET_FOLDER_BYTES && !folder.includes(",")
      ? folder
      : join("/tmp", `skye-${createHash("sha256").update(folder).digest("hex").slice(0, 16)}`);
  const url = `postgresql://skye@localhost:5432/postgres?host=${encodeURIComponent(socketFolder)}`;

  /** How many other clients are connected, or null when the cluster does not answer. */
  async function countClients(): Promise<number | null> {
    const client = new pg.Client({ connectionString: url, application_name: PROBE, query_timeout: 5000 });
    client.on("error", () => {});
    try {
      await client.connect();
      const { rowCount } = await client.query(
        "select from pg_stat_activity where backend_type = 'client backend' and application_name <> $1",
        [PROBE],
      );
      return rowCount;
    } catch {
      return null;
    } finally {
      await client.end();
    }
  }

  async function launch(
    program: string,
    dir: string,
    args: (dir: string) => string[],
  ): Promise<ChildProcess> {
    const user = await serviceUser();
    if (user) await chown(dir, user.uid, user.gid);
    await using log = await open(logFile, "a", 0o600);
    // The service user may be barred from the parent folders. An inherited handle gets it past them.
    await using handle = await open(dir, "r");
    const path = user && process.platform === "linux" ? "/proc/self/fd/3" : dir;
    const child = spawn(program, args(path), {
      ...user,
      cwd: "/",
      detached: true,
      env: { PATH: process.env.PATH, LC_ALL: "C" },
      stdio: ["ignore", log.fd, log.fd, handle.fd],
    });
    await once(child, "spawn").catch((cause: unknown) => {
      const remedy = user
        ? " PostgreSQL does not run as root, so SKYE_TOOLCHAIN_DIR must be open to other users."
        : "";
      throw new Fault(`Cannot run ${program} (${(cause as NodeJS.ErrnoException).code}).${remedy}`, {
        cause,
      });
    });
    return child;
  }

  async function create(): Promise<void> {
    const programs = await postgresPrograms();
    // Built aside and renamed, so that neither a crash nor a second process sees half a cluster.
    const draft = await mkdtemp(`${folder}-new-`);
    const locale = process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8";
    try {
      const initdb = await launch(join(programs, "initdb"), draft, (dir) => [
        `--pgdata=${dir}`,
        "--username=skye",
        "--auth=trust",
        "--encoding=UTF8",
        `--locale=${locale}`,
      ]);
      const code: unknown = initdb.exitCode ?? (await once(initdb, "exit"))[0];
      if (code !== 0) throw new Fault(`Could not create the database; see ${logFile}`);
      await rename(draft, folder).catch((error: unknown) => {
        if (!hasCluster(dataDir)) throw error;
      });
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  /** Whoever can write to this folder can pose as the database. */
  async function claimSocketFolder(): Promise<void> {
    await mkdir(socketFolder, { recursive: true, mode: 0o700 });
    const user = await serviceUser();
    const found = await lstat(socketFolder);
    if (!found.isDirectory() || found.mode & 0o077 || ![process.getuid?.(), user?.uid].includes(found.uid)) {
      throw new Fault(`${socketFolder} is not private. Remove it, or shorten SKYE_DATA_DIR.`);
    }
    if (user) await chown(socketFolder, user.uid, user.gid);
  }

  async function start(): Promise<ChildProcess> {
    const major = (await readFile(join(folder, "PG_VERSION"), "utf8")).trim();
    const server = await launch(join(await postgresPrograms(major), "postgres"), folder, (dir) => [
      `-D${dir}`,
      `--unix_socket_directories="${socketFolder === folder ? dir : socketFolder}"`,
      "--listen_addresses=",
      "--shared_buffers=32MB",
      // Error details and statements quote people's text.
      "--log_min_messages=fatal",
      "--log_min_error_statement=panic",
      "--log_error_verbosity=terse",
      "--log_checkpoints=off",
    ]);
    server.unref();
    return server;
  }

  return {
    url,
    async ensureRunning() {
      if (socketFolder !== folder) await claimSocketFolder();
      if ((await countClients()) !== null) return;
      if (!hasCluster(dataDir)) await create();
      const deadline = performance.now() + START_TIMEOUT_MS;
      // Postgres's own lock file settles which of several starts wins.
      for (let server = await start(), startedAt = performance.now(); (await countClients()) === null;) {
        if (performance.now() > deadline) throw new Fault(`PostgreSQL did not start; see ${logFile}`);
        await sleep(20);
        if (server.exitCode !== null && performance.now() - startedAt > 1000) {
          [server, startedAt] = [await start(), performance.now()];
        }
      }
    },
    async leave() {
      // Backends take a moment to notice that our connections closed.
      let clients = await countClients();
      for (let tries = 0; clients && tries < 4; tries++) clients = await sleep(50).then(countClients);
      if (clients !== 0) return;
      const pidFile = join(folder, "postmaster.pid");
      try {
        process.kill(Number.parseInt(await readFile(pidFile, "utf8")), "SIGINT");
      } catch {
        return; // Another leaver was first.
      }
      for (let tries = 0; existsSync(pidFile) && tries < 500; tries++) await sleep(20);
    },
  };
}
