/** What goes wrong during a run. Only the processes and the cluster of this run are touched. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/util.ts";
import { MODEL_TROUBLES } from "./model.ts";
import { TELEGRAM_TROUBLES } from "./telegram.ts";

/** Longer than a silent process keeps its locks. */
const LONG_FREEZE_MS = 18_000;

const LEADER = `select application_name as name from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and granted and (classid, objid, objsubid) = (1, 1, 2)`;

export const databaseIsBack = ({ skye }) =>
  until(() => sleep(100).then(() => skye.sql("select").catch(() => null)), "Postgres to return", 90_000);

/** Runs a fault, and records when it lasted and whom it hit. */
export async function strike(world, blow, act) {
  const record = { ...blow, from: Date.now(), to: Infinity };
  world.blows.push(record);
  world.count(blow.kind);
  await act();
  record.to = Date.now();
}

const onProcess = (act) => async (world, dice, kind) => {
  const [aimsAtLeader, anyone] = [dice.chance(0.5), dice.pick(world.fleet)];
  const [leader] = await world.skye.sql(LEADER);
  const run = (aimsAtLeader && world.fleet.find(({ name }) => name === leader?.name)) || anyone;
  // An orderly stop waits for the sends that are under way, so it excuses no repeat.
  const mayRepeat = kind !== "restarts" && (!leader || leader.name === run.name);
  await strike(world, { kind, victim: run.name, mayRepeat }, () => act(run, dice, world.signal));
  if (!run.isRunning()) await world.start(run.slot);
};

async function freeze(run, ms, signal) {
  run.child.kill("SIGSTOP");
  await sleep(ms, null, { signal });
  run.child.kill("SIGCONT");
}

// Nothing here starts Postgres again: that is Skye's job.
const onDatabase = (pidOf) => async (world, _dice, kind) => {
  const pid = await pidOf(world.skye);
  await strike(world, { kind, mayRepeat: true }, async () => {
    process.kill(pid, "SIGKILL");
    await sleep(200);
    await databaseIsBack(world);
  });
};

const BLOWS = {
  kills: onProcess((run) => Object.assign(run, { isStruck: true }).stop("SIGKILL")),
  restarts: onProcess((run) => Object.assign(run, { isStruck: true }).stop("SIGTERM")),
  "short freezes": onProcess((run, dice, signal) => freeze(run, dice.between(500, 3000), signal)),
  "long freezes": onProcess((run, _dice, signal) => freeze(run, LONG_FREEZE_MS, signal)),
  "Postgres kills": onDatabase(async ({ dataDir }) =>
    Number.parseInt(await readFile(join(dataDir, "postgres", "postmaster.pid"), "utf8")),
  ),
  "Postgres crashes": onDatabase(async (skye) => {
    const [{ pid }] = await skye.sql("select pid from pg_stat_activity where backend_type = 'walwriter'");
    return pid;
  }),
};

export const ALL_BLOWS = ["kills", "kills", "kills", ...Object.keys(BLOWS)];

const SPELLS = [
  ...TELEGRAM_TROUBLES.map((trouble) => ["telegram", trouble]),
  ...MODEL_TROUBLES.map((trouble) => ["model", trouble]),
];

/** Deals every one of `blows` in a seeded order, and goes on for as long as `isBusy`. */
export async function wreakHavoc(world, blows, isBusy) {
  const { signal, weather } = world;
  let isOver = false;

  async function deal() {
    const dice = world.dice("blows");
    for (let round = 0; round === 0 || isBusy(); round++) {
      for (const kind of dice.shuffle(blows)) {
        if (round > 0 && !isBusy()) return;
        await sleep(dice.between(1000, 4000), null, { signal });
        await databaseIsBack(world);
        await BLOWS[kind](world, dice, kind);
      }
    }
  }

  async function brew() {
    const dice = world.dice("spells");
    while (!isOver) {
      for (const [service, trouble] of dice.shuffle(SPELLS)) {
        await sleep(dice.between(1000, 4000), null, { signal });
        if (isOver) return;
        weather[service] = trouble;
        await sleep(dice.between(500, 3500), null, { signal });
        weather[service] = undefined;
      }
    }
  }

  weather.flaky = true;
  await Promise.all([deal().finally(() => (isOver = true)), brew()]);
}
