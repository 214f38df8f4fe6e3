/** The data folder on a small tmpfs, which fills up under load and is then cleared. */
import { execFileSync } from "node:child_process";
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { check } from "./checks.ts";
import { databaseIsBack, strike } from "./faults.ts";
import { sendTraffic } from "./traffic.ts";
import { calmDown, openWorld } from "./world.ts";

const DISK_MB = 192;
const FULL_MS = 25_000;

/** Writes until there is no room, which the size of the disk bounds. */
async function fill(file) {
  const blocks = Array.from({ length: DISK_MB * 16 }).fill(Buffer.alloc(2 ** 16));
  const error = await pipeline(blocks, createWriteStream(file, { flags: "a" })).catch((thrown) => thrown);
  if (error?.code !== "ENOSPC") throw new Error("The disk did not fill up", { cause: error });
}

/** Call it in a mount namespace of its own. */
export async function fullDisk(t, options) {
  async function prepare(skye) {
    execFileSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_MB}m,mode=700`, "tmpfs", skye.dataDir]);
    t.teardown(async () => {
      await Promise.all(skye.processes.map((run) => run.stop("SIGKILL")));
      await skye.cluster.leave();
      execFileSync("umount", ["--lazy", skye.dataDir]);
    });
  }
  const world = await openWorld(t, { chats: 50, ...options, prepare });
  const { skye, signal } = world;
  const ballast = join(skye.dataDir, "ballast");

  async function runOut(kind, meanwhile) {
    await sleep(5000, null, { signal });
    const refusedBefore = world.counts["inputs sent again"] ?? 0;
    await strike(world, { kind, mayRepeat: true }, async () => {
      await fill(ballast);
      await meanwhile?.();
      // Again and again, since Postgres frees a little as it goes.
      for (const end = Date.now() + FULL_MS; Date.now() < end; await fill(ballast))
        await sleep(500, null, { signal });
      await rm(ballast);
      const freedAt = Date.now();
      await databaseIsBack(world);
      world.count("ms until Postgres was back", Date.now() - freedAt);
    });
    if ((world.counts["inputs sent again"] ?? 0) === refusedBefore)
      throw new Error(`${kind}: no input was refused`);
  }

  // With no room for a table, statements fail. With none for its log, Postgres stops and cannot start.
  const endTheLog = () => skye.sql("select pg_switch_wal()").catch(() => {});
  await Promise.all([
    sendTraffic(world, { size: 2000, seconds: 70 }),
    runOut("full disks for tables").then(() => runOut("full disks for the log", endTheLog)),
  ]);
  await calmDown(world);
  await check(world);
  return world;
}
