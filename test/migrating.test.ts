/** A newer replica changes the tables under a running process. */
import t from "tap";
import { HOLDINGS } from "../db/holdings.ts";
import { createHook } from "./support/automations.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { until } from "./support/util.ts";

const skye = await startSkye(t);
const [ann, bob] = [skye.person(), skye.person()];
const hook = await createHook(bob, { task: "Ping", verbatim: true });
const readiness = async () => (await fetch(`${skye.url}/readyz`)).status;

/** Statements on their own, and first and later in transactions. */
async function work(t, word) {
  t.equal((await ann.ask(word)).text, `echo: ${word}`);
  await use(ann, "remember", { fact: `Likes ${word}` });
  t.match((await ann.ask("/memory")).text, word);
  t.equal((await skye.person().ask("new here")).text, "echo: new here");
  t.equal((await hook.post()).status, 202);
  t.equal((await bob.next()).text, "Ping");
  await skye.settled();
}

const complaints = () => skye.process.logs().filter(({ level }) => level === "error");

/** Tries again where Postgres ends it to break a deadlock. */
function migrate(statements) {
  return skye.sql(statements).catch((error) => {
    if (error.code !== "40P01") throw error;
    return migrate(statements);
  });
}

t.test("a column added to every table stops nothing", async (t) => {
  await work(t, "tea");
  for (const table of Object.keys(HOLDINGS)) await migrate(`alter table ${table} add column newer text`);
  await work(t, "coffee");
  t.same([await readiness(), complaints()], [200, []]);
});

t.test("nor do wider types", async (t) => {
  await migrate("alter table jobs alter attempts type bigint, alter message_id type bigint");
  await migrate("alter table scopes alter title type varchar(500)");
  await migrate("alter table outbox alter topic type bigint");
  await work(t, "cocoa");
  t.same([await readiness(), complaints()], [200, []]);
});

t.test(
  "a type that changes under a trigger or late in a transaction costs a retry, not the update",
  async (t) => {
    for (const change of ["jobs alter scope_id type integer", "jobs alter id type integer"]) {
      await ann.ask("prepare");
      await skye.settled();
      await migrate(`alter table ${change}`);
      const update = skye.update({ message: ann.message(change) });
      await until(async () => (await skye.post(update)).ok);
      t.equal((await ann.next()).text, `echo: ${change}`);
    }
  },
);

t.test("tables that no longer fit make it unready, and no update is dropped", async (t) => {
  for (const [change, undo, reason] of [
    ["rename sender_id to author_id", "rename author_id to sender_id", "jobs.sender_id is gone"],
    [
      "add rank integer not null default 0; alter table jobs alter rank drop default",
      "drop rank",
      "needs a value",
    ],
    ["alter claim type numeric", "alter claim type bigint", "jobs.claim has another type"],
  ]) {
    await skye.settled();
    await migrate(`alter table jobs ${change}`);
    const update = skye.update({ message: ann.message(reason) });
    const { ok: wasTaken } = await skye.post(update);
    await until(async () => (await readiness()) === 503);
    await until(() => complaints().some(({ err }) => err.message?.includes(reason)));
    await until(
      async () => (await skye.sql("select from pg_locks where locktype = 'advisory'")).length === 0,
      "the process to let another lead",
    );
    await migrate(`alter table jobs ${undo}`);
    await until(async () => (await readiness()) === 200);
    if (!wasTaken) await until(async () => (await skye.post(update)).ok);
    t.equal((await ann.next()).text, `echo: ${reason}`);
  }
});
