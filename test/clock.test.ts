import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { create } from "./support/automations.ts";
import { prepareSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const HOUR_MS = 3600_000;
const skye = await prepareSkye(t, ({ dir }) => ({
  NODE_OPTIONS: `--import=${import.meta.resolve("./support/shifted-clock.js")}`,
  CLOCK_FILE: join(dir, "clock"),
}));

// Postgres gets the same clock, through a `now()` that is found before its own.
mkdirSync(skye.dataDir);
await skye.cluster.ensureRunning();
await skye.sql(`create table clock as select 0::bigint as ms;
  create function public.now() returns timestamptz language sql stable
    return pg_catalog.now() + (select ms from clock) * interval '1 millisecond';
  alter database postgres set search_path = public, pg_catalog`);

let shiftMs = 0;
async function moveClock(byMs) {
  shiftMs += byMs;
  writeFileSync(`${skye.env.CLOCK_FILE}.new`, String(shiftMs));
  renameSync(`${skye.env.CLOCK_FILE}.new`, skye.env.CLOCK_FILE);
  await skye.sql("update clock set ms = $1", [shiftMs]);
}
await moveClock(0);
await skye.spawn();

const remind = (who, task, when) => create(who, { task, verbatim: true, timezone: "UTC", ...when });
const makeDue = ({ id }) => skye.sql("update automations set next_run_at = now() where id = $1", [id]);
const dueWithin = async ({ id }, span) =>
  (await skye.sql("select from automations where id = $1 and next_run_at < now() + $2::interval", [id, span]))
    .length > 0;

t.test("when the clock goes back an hour, reminders and waiting messages go on", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const once = await remind(ann, "Tea", { at: "2099-01-01T09:00" });
  const often = await remind(skye.person(), "Blink", { cron: "*/5 * * * *" });
  const justFired = new Date(Date.now() - 60_000);
  const daily = await remind(ann, "Pill", {
    cron: `${justFired.getUTCMinutes()} ${justFired.getUTCHours()} * * *`,
  });
  await skye.sql("update scopes set quiet_until = now() where chat_id = $1", [ann.id]);
  // As long as Telegram allows, so that Skye waits for its remainder.
  await bob.send("x".repeat(4096));
  await moveClock(-HOUR_MS);
  await makeDue(once);
  t.equal((await ann.next()).text, "Tea");
  t.match((await bob.next()).text, "echo: x");
  await until(() => dueWithin(often, "6 minutes"), "the frequent schedule to follow the clock");
  t.notOk(await dueWithin(daily, "23 hours"), "a daily time does not come twice");
});

t.test("when the clock jumps a year ahead nothing freezes, and schedules follow it back", async (t) => {
  const ann = skye.person();
  const daily = await remind(ann, "Water", { cron: "0 9 * * *" });
  await skye.settled();
  await moveClock(365 * 24 * HOUR_MS);
  t.match((await ann.next()).text, "Water");
  t.equal((await skye.person().ask("hello")).text, "echo: hello");
  await skye.settled();
  await moveClock(-365 * 24 * HOUR_MS);
  await until(() => dueWithin(daily, "25 hours"), "the daily schedule to follow the clock");
});
