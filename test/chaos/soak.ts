/** A steady, light load for a long time, during which nothing may keep growing. */
import { execFile } from "node:child_process";
import { readdir } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { deleteSpent } from "../../db/automations.ts";
import { openDatabase } from "../../db/database.ts";
import { deleteExpired } from "../../db/expiry.ts";
import { check } from "./checks.ts";
import { sendTraffic } from "./traffic.ts";
import { calmDown, openWorld } from "./world.ts";

const CHATS = 50;
const RATE = 5;
/** Each sample stands for a day, so the longest expiry, a week, is reached within the first quarter. */
const SAMPLES = 40;
/** People keep these until they erase them. */
const KEPT = ["messages", "facts"];
/** A figure is flat when the last quarter's mean is within a tenth, plus this, of the third quarter's. */
const NOISE = { "memory, MiB": 5, connections: 2, "open files": 10, rows: 20, KiB: 64 };

const A_DAY_PASSES = `
  update updates set created_at = created_at - interval '1 day';
  update talk set created_at = created_at - interval '1 day';
  update jobs set finished_at = finished_at - interval '1 day' where finished_at is not null`;

const TABLES = `select relname as name, pg_total_relation_size(relid) / 1024 as size,
    (xpath('//count/text()', query_to_xml('select count(*) from ' || relname, false, true, '')))[1]::text::int as rows
  from pg_stat_user_tables where schemaname = 'public' order by 1`;

async function measure({ skye, fleet }) {
  const figures = {};
  for (const { name, child } of fleet) {
    const { stdout } = await promisify(execFile)("ps", ["-o", "rss=", "-p", String(child.pid)]);
    figures[`${name}: memory, MiB`] = Number(stdout) / 1024;
    figures[`${name}: open files`] = (await readdir(`/proc/${child.pid}/fd`)).length;
  }
  const connections = await skye.sql("select from pg_stat_activity where application_name like 'skye-_'");
  figures["Postgres: connections"] = connections.length;
  for (const { name, size, rows } of await skye.sql(TABLES))
    Object.assign(figures, { [`${name}: rows`]: rows, [`${name}: KiB`]: size });
  return figures;
}

function judge(world, samples) {
  world.table = {};
  for (const figure of Object.keys(samples[0])) {
    const quarters = [0, 1, 2, 3].map((quarter) => {
      const own = samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4);
      return Math.round(own.reduce((sum, sample) => sum + sample[figure], 0) / own.length);
    });
    const [subject, unit] = figure.split(": ");
    if (new Set(quarters).size > 1 || !["rows", "KiB"].includes(unit)) world.table[figure] = quarters;
    if (!KEPT.includes(subject) && quarters[3] > quarters[2] * 1.1 + NOISE[unit])
      world.find("flat", `${figure} grew: ${quarters.join(", ")}`);
  }
}

export async function soak(t, { minutes = 20, ...options }) {
  const world = await openWorld(t, { chats: CHATS, ...options });
  const db = openDatabase(world.skye.cluster.url);
  t.teardown(() => db.destroy());
  const seconds = minutes * 60;
  const samples = [];

  async function watch() {
    while (samples.length < SAMPLES) {
      await sleep((seconds * 1000) / SAMPLES, null, { signal: world.signal });
      // The janitor's own code, because its tick of ten minutes would come only twice.
      await world.skye.sql(A_DAY_PASSES);
      await deleteExpired(db);
      await deleteSpent(db);
      samples.push(await measure(world));
    }
  }

  world.weather.flaky = true;
  await Promise.all([sendTraffic(world, { size: seconds * RATE, seconds }), watch()]);
  await calmDown(world);
  await check(world);
  judge(world, samples);
  return world;
}
