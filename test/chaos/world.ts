/** Three processes, their chats, and the record of what happens to them. */
import { mkdir } from "node:fs/promises";
import { openDatabase } from "../../db/database.ts";
import { migrate } from "../../db/migrate.ts";
import { createHook } from "../support/automations.ts";
import { prepareSkye } from "../support/skye.ts";
import { sleep, until } from "../support/util.ts";
import { AUDIT, SABOTAGE } from "./audit.ts";
import { diceFor } from "./dice.ts";
import { markOf } from "./marks.ts";
import { playModel } from "./model.ts";
import { playTelegram } from "./telegram.ts";

const PROCESSES = 3;

const SETTINGS = {
  SKYE_IMAGE_MODEL: "stand-in",
  SKYE_MODEL_IDLE_SECONDS: "5",
  // Small, so that summaries are made within a run.
  SKYE_CONTEXT_TOKENS: "6000",
  SKYE_DAILY_TOKENS: "0",
  SKYE_TOTAL_DAILY_TOKENS: "0",
};

/** Every fifth chat is a group, every third DM has a hook, and every tenth chat a recurring schedule. */
async function addChat(world, number) {
  const { skye } = world;
  const group = number % 5 === 4 && skye.group();
  const seats = group ? [1, 2, 3].map(() => skye.person().in(group)) : [skye.person()];
  const chat = { number, id: seats[0].chat.id, seats, isGroup: !!group, inputs: [], sent: [] };
  if (!group && number % 3 === 0) {
    const verbatim = number % 2 === 0;
    chat.hook = await createHook(seats[0], { task: verbatim ? "Answer: {{mark}}" : "Report it", verbatim });
  }
  if (number % 10 === 0) {
    await seats[0].ask("/ask Hello");
    chat.cron = markOf(chat, "cron", 0);
  }
  return chat;
}

// Straight into the table, because the tool allows nothing more frequent than a minute.
const addCron = (skye, { id, number, cron }) =>
  skye.sql(
    `insert into automations (scope_id, topic, kind, name, task, cron, next_run_at)
    select id, 0, 'cron', 'Often', $2, $3, now() from scopes where chat_id = $1`,
    [id, cron, `${(number / 10) % 15}-59/15 * * * * *`],
  );

/** `prepare` runs before the data folder is first used. Everything is torn down with `t`. */
export async function openWorld(t, { seed, chats, without, polling, prepare }) {
  const skye = await prepareSkye(t, { ...SETTINGS, ...(polling && { SKYE_PUBLIC_URL: "" }) });
  const ending = new AbortController();
  t.teardown(() => ending.abort());
  const world = {
    skye,
    polling,
    startedAt: Date.now(),
    signal: ending.signal,
    dice: (name) => diceFor(seed, name),
    chats: [],
    /** The running processes, each with a `name`. */
    fleet: [],
    /** `{ kind, from, to, victim, mayRepeat }` for each fault of a process or of Postgres. */
    blows: [],
    /** How `telegram` and `model` misbehave just now; with `flaky`, both do so now and then anyway. */
    weather: {},
    /** What the checks found, as `{ check, detail }`. */
    findings: [],
    counts: {},
    count: (what, more = 1) => void (world.counts[what] = (world.counts[what] ?? 0) + more),
    find: (check, detail) => void world.findings.push({ check, detail }),
    /** The name lets Postgres and the model tell which process is calling. */
    async start(slot) {
      const name = `skye-${slot}`;
      const run = await skye.spawn({ PGAPPNAME: name, OPENAI_API_KEY: name });
      world.fleet[slot] = Object.assign(run, { name, slot });
    },
  };

  await mkdir(skye.dataDir);
  await prepare?.(skye);
  await skye.cluster.ensureRunning();
  const db = openDatabase(skye.cluster.url);
  await migrate(db).finally(() => db.destroy());
  if (without) await skye.sql(SABOTAGE[without]);
  await world.start(0);
  while (world.chats.length < chats) {
    const batch = Array.from({ length: Math.min(50, chats - world.chats.length) }, (_, index) => index);
    world.chats.push(
      ...(await Promise.all(batch.map((index) => addChat(world, world.chats.length + index)))),
    );
  }
  await skye.settled();
  await Promise.all(Array.from({ length: PROCESSES - 1 }, (_, index) => world.start(index + 1)));
  await skye.sql(AUDIT);
  playTelegram(world);
  await playModel(world);
  for (const chat of world.chats) if (chat.cron) await addCron(skye, chat);
  return world;
}

/** Ends the bad weather and the recurring schedules, and waits until Skye has nothing left to do. */
export async function calmDown(world) {
  const { skye } = world;
  world.weather = {};
  await skye.sql("update automations set next_run_at = now() + interval '1 year' where kind = 'cron'");
  const left = `select from jobs where state in ('waiting', 'running')
    union all select from inbox
    union all select from outbox where failure is null
    union all select from automations where kind = 'once' and next_run_at is not null`;
  const isIdle = async () => (await sleep(200), (await skye.sql(left)).length === 0);
  await until(isIdle, "Skye to finish", 120_000).catch((error) => world.find("answered", error.message));
}
