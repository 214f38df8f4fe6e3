import { existsSync } from "node:fs";
import { rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { unzipSync } from "fflate";
import t from "tap";
import { DAY_MS, expiryVerdict } from "../tools/workspace/expiry.ts";
import { plant } from "./support/heavy.ts";
import { never } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const skye = await startSkye(t);

async function age(folder, days) {
  const then = new Date(Date.now() - days * DAY_MS);
  await utimes(folder, then, then);
}

async function idleFor(days) {
  const who = skye.person();
  const folder = await plant(who, { "ledger.csv": "1,2" });
  await age(folder, days);
  return Object.assign(who, { folder, hasFiles: () => existsSync(join(folder, "ledger.csv")) });
}

/** The janitor runs at each start. The last thing that it does with folders is to forget one that is gone. */
async function sweep(settings = {}) {
  const last = skye.person();
  await rm(await plant(last, {}), { recursive: true });
  await skye.restart("SIGTERM", settings);
  const row = "select from workspaces join scopes on id = scope_id where chat_id = $1";
  await until(async () => (await skye.sql(row, [last.id])).length === 0);
}

const weekPasses = () => skye.sql("update workspaces set warned_at = warned_at - interval '7 days'");

t.test("a workspace goes only after its full notice", async (t) => {
  const verdict = (now, warnedAt, ttlDays = 30) =>
    expiryVerdict({ now: now * DAY_MS, usedAt: 0, warnedAt: warnedAt && warnedAt * DAY_MS, ttlDays });
  t.same(verdict(22), { kind: "keep" });
  t.same(verdict(23), { kind: "warn", deleteAt: 30 * DAY_MS });
  t.same(verdict(29, 23), { kind: "warned" });
  t.same(verdict(30, 23), { kind: "delete" });
  t.same(verdict(400), { kind: "warn", deleteAt: 407 * DAY_MS }, "after downtime or a jump of the clock");
  t.same(
    verdict(31, -5),
    { kind: "warn", deleteAt: 38 * DAY_MS },
    "a notice before the last use does not count",
  );
  t.same(verdict(1, undefined, 2), { kind: "warn", deleteAt: 2 * DAY_MS });
  t.same(verdict(9999, 23, 0), { kind: "keep" });
});

t.test("any use of the chat keeps files that nobody has touched for a month", async (t) => {
  const [talks, types] = [await idleFor(31), await idleFor(31)];
  await talks.ask("good morning");
  await types.ask("/help");
  await sweep();
  for (const who of [talks, types]) t.same([who.hasFiles(), await who.everything()], [true, []]);
});

t.test("an idle chat gets one notice, and can keep or export its files", async (t) => {
  const [keeps, exports, silent] = [await idleFor(31), await idleFor(24), await idleFor(31)];
  await sweep();
  await sweep();
  const notices = await Promise.all([keeps, exports, silent].map((who) => who.next()));
  t.match(notices[0].text, "will be deleted on");
  t.same([silent.hasFiles(), await silent.everything()], [true, []]);
  t.match((await keeps.press(notices[0], "Keep")).text, "stay");
  t.ok(unzipSync((await exports.press(notices[1], "Export")).file.bytes)["workspace/ledger.csv"]);
  await weekPasses();
  await sweep();
  t.same(
    [keeps, exports, silent].map((who) => who.hasFiles()),
    [true, true, false],
  );
});

t.test("files outlast a notice that has not arrived, and a press that comes too late says so", async (t) => {
  const ann = await idleFor(31);
  skye.telegram.intercept = (_method, { chat_id }) => (chat_id === ann.id ? { status: 502 } : undefined);
  await sweep();
  await weekPasses();
  await sweep();
  t.ok(ann.hasFiles());
  skye.telegram.intercept = undefined;
  const notice = await ann.next();
  await skye.settled();
  await weekPasses();
  await sweep();
  t.match((await ann.press(notice, "Keep")).text, "already been deleted");
});

t.test("with a time to live of 0, nothing expires", async (t) => {
  const ann = await idleFor(4000);
  await sweep({ SKYE_WORKSPACE_TTL_DAYS: "0" });
  t.same([ann.hasFiles(), await ann.everything()], [true, []]);
  t.notMatch((await ann.ask("/workspace")).text, "deleted");
});

t.test("a workspace whose chat is in a turn is not deleted", async (t) => {
  const [busy, idle] = [await idleFor(31), await idleFor(31)];
  await sweep();
  const leader = skye.process;
  // The second process runs the turn, and sweeps once the first has gone.
  await skye.spawn();
  skye.model.on("keep busy", { wait: never });
  leader.child.kill("SIGSTOP");
  await busy.send("keep busy");
  await until(() => skye.model.about("keep busy").length > 0);
  await age(busy.folder, 31);
  await weekPasses();
  await leader.stop("SIGKILL");
  await until(() => !idle.hasFiles());
  t.ok(busy.hasFiles());
});
