import t from "tap";
import { nextRun } from "../tools/automations/times.ts";
import { create, openAutomation } from "./support/automations.ts";
import { failure, never, prose, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { gate, until } from "./support/util.ts";

const skye = await startSkye(t);
const { model } = skye;
const LATER = { at: "2099-01-01T09:00Z" };
const YEARLY = { cron: "0 9 1 1 *", timezone: "UTC" };
const makeDue = (id, ago = "0 s") =>
  skye.sql("update automations set next_run_at = now() - $2::interval where id = $1", [id, ago]);
const stored = async (id) => (await skye.sql("select * from automations where id = $1", [id]))[0];
const movedOn = (id) => until(async () => (await stored(id)).next_run_at > Date.now() + 5000);

function series(cron, zone, from, count) {
  let time = new Date(from);
  return Array.from({ length: count }, () => (time = nextRun(cron, zone, time)).toISOString().slice(5, 16));
}

t.test("a daily time is local, and once a day across daylight saving", async (t) => {
  const ann = skye.person();
  const { id, result } = await create(ann, { cron: "30 8 * * *", timezone: "America/Vancouver" });
  t.match(result, /next: (\w{3} \S+ 08:30,? ){3}\(America\/Vancouver\)/);
  t.match((await stored(id)).next_run_at.toLocaleString("sv", { timeZone: "America/Vancouver" }), "08:30");
  t.match((await create(ann, { at: "2099-07-01T09:00" })).result, "2099-07-01 09:00 (America/Vancouver)");
  const zone = "America/New_York";
  t.same(series("30 8 * * *", zone, "2027-03-13", 3), ["03-13T13:30", "03-14T12:30", "03-15T12:30"]);
  t.same(series("30 2 * * *", zone, "2027-03-14", 2), ["03-14T07:00", "03-15T06:30"]);
  t.same(series("30 1 * * *", zone, "2027-11-07", 2), ["11-07T05:30", "11-08T06:30"]);
  t.same(series("30 1 * * *", zone, "2027-11-07T06:10Z", 1), ["11-08T06:30"]);

  await skye.sql("update scopes set timezone = 'Asia/Tokyo' where chat_id = $1", [ann.id]);
  await until(async () => (await stored(id)).next_run_at.getUTCHours() === 23, "the schedule to follow");
});

t.test("schedules that cannot work are refused, with the reason", async (t) => {
  const ann = skye.person();
  for (const [args, reason] of [
    [{ cron: "0 8 * * *" }, "time zone is unknown"],
    [{ at: "2099-01-01T09:00" }, "time zone is unknown"],
    [{ at: "2001-01-01T09:00", timezone: "UTC" }, "in the past"],
    [{ at: "2099-02-30T09:00Z" }, "real date"],
    [{ cron: "0 9 30 2 *", timezone: "UTC" }, "never fires"],
    [{ cron: "*/5 * * * * *", timezone: "UTC" }, "a minute apart"],
    [{ cron: "61 8 * * *", timezone: "UTC" }, "not a valid pattern"],
    [{ cron: "0 8 * * *", timezone: "Mars/Olympus" }, "IANA"],
    [{ ...YEARLY, ...LATER }, "not both"],
    [{ webhook: true, tools: ["create_automation"] }, "may name only"],
    [{}, "Give one of"],
  ])
    t.match((await create(ann, args)).result, reason);
  t.match(await use(ann, "list_automations"), "no automations");
  const { id } = await create(skye.person(), LATER);
  t.match(await use(ann, "delete_automation", { id }), "no automation");
});

t.test("a run sees no conversation, and what it sends joins it", async (t) => {
  const ann = skye.person();
  await ann.ask("earlier talk");
  model.on("dentist task", say("Call the dentist"));
  const { id } = await create(ann, { ...LATER, task: "dentist task" });
  await makeDue(id);
  t.equal((await ann.next()).text, "Call the dentist");
  const [run] = model.about("dentist task");
  t.notMatch(run.raw, "earlier talk");
  t.notMatch(run.tools.join(), "automation");
  await ann.ask("postpone that");
  t.match(model.about("postpone that")[0].raw, new RegExp(`automation ${id} .*Call the dentist`));
  t.match(await use(ann, "update_automation", { id, ...LATER }), "next: Thu 2099-01-01 09:00");
});

t.test("a reminder follows its group, where only admins may make one", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann], type: "group" });
  t.match((await create(bob.in(group), LATER)).result, "Only this group's admins");
  const { id } = await create(ann.in(group), { ...LATER, task: "*Stand-up*", verbatim: true });
  t.match(await bob.in(group).tap(await openAutomation(bob.in(group)), "Pause"), "admins");
  await group.migrate(ann);
  await makeDue(id);
  t.equal((await ann.in(group).next()).text, "*Stand-up*");
  t.same(model.about("Stand-up"), []);
});

t.test("after downtime a one-off says it is late, and a slow schedule runs once", async (t) => {
  const ann = skye.person();
  await makeDue((await create(ann, { ...LATER, task: "Tea", verbatim: true })).id, "3 hours");
  t.match((await ann.next()).text, /^Tea\n\nThis is late/);
  const slow = gate();
  model.on("slow task", { ...prose("Nothing to tell."), wait: slow.opened });
  const { id } = await create(ann, { ...YEARLY, task: "slow task" });
  await makeDue(id, "3 years");
  await until(() => model.about("slow task").length);
  await makeDue(id);
  await movedOn(id);
  slow.open();
  await skye.settled();
  t.equal(model.about("slow task").length, 1);
  t.same(ann.unread(), []);
});

t.test("repeated failure pauses it, and /automations resumes, runs and deletes it", async (t) => {
  const ann = skye.person();
  model.on("doomed task", failure(400));
  const { id } = await create(ann, { ...YEARLY, task: "doomed task" });
  for (let count = 0; count < 5; count++) {
    await makeDue(id);
    await movedOn(id);
    await skye.settled();
  }
  t.match((await ann.next()).text, "could not finish the automation “Test”");
  t.match((await ann.next()).text, "I paused the automation “Test”");
  const screen = await ann.press(await openAutomation(ann), "Resume");
  t.match(screen.text, /next run[^]*— failed/);
  model.on("doomed task", say("Mended"));
  t.equal(await ann.tap(screen, "Run now"), "Started.");
  t.equal((await ann.next()).text, "Mended");
  t.match((await ann.press(await ann.press(screen, "Delete"), "Delete")).text, "none yet");
});

t.test("losing the group pauses it, tells its creator, and keeps the reminder", async (t) => {
  const ann = skye.person();
  await ann.ask("/start");
  const seat = ann.in(skye.group({ admins: [ann], forum: true }), 7);
  const { id } = await create(seat, { ...LATER, task: "Kept", verbatim: true });
  await seat.setBot("kicked");
  await makeDue(id);
  t.match((await ann.next()).text, "I paused the automation “Test” in “The group”");
  await seat.press(await openAutomation(seat), "Resume");
  t.match(await seat.next(), { text: /^Kept/, message_thread_id: 7 });
});

t.test("a banned creator's automation pauses until an admin resumes it", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann, bob] });
  const { id } = await create(ann.in(group), { ...LATER, task: "Orphan", verbatim: true });
  await skye.sql("insert into scopes (kind, chat_id, access) values ('person', $1, 'banned')", [ann.id]);
  await makeDue(id);
  const seat = bob.in(group);
  t.match((await seat.next()).text, "its creator was banned");
  await seat.press(await openAutomation(seat), "Resume");
  t.match((await seat.next()).text, /^Orphan/);
});

t.test("a run has no tool that the agent which made it lacked", async (t) => {
  const ann = skye.person();
  await ann.ask("/start");
  await skye.sql(
    `with made as (insert into agents (scope_id, name, description, instructions, tools)
      select id, 'Narrow', '', '', '{create_automation,recall}' from scopes where chat_id = $1 returning id)
    update scopes set agent_id = (select id from made) where chat_id = $1`,
    [ann.id],
  );
  t.match((await create(ann, { webhook: true, tools: ["python"] })).result, "may name only: recall.");
  const { id } = await create(ann, { ...LATER, task: "narrow task" });
  await skye.sql("update scopes set agent_id = null where chat_id = $1", [ann.id]);
  await makeDue(id);
  await ann.next();
  t.same(model.about("narrow task")[0].tools, ["send_message", "recall"]);
});

t.test("a one-off that is killed mid-run is delivered once, and only then is done", async (t) => {
  const ann = skye.person();
  model.on("killed task", { wait: never });
  const { id } = await create(ann, { ...LATER, task: "killed task" });
  await makeDue(id);
  await until(() => model.about("killed task").length);
  t.match((await ann.ask("/automations")).text, "running");
  await until(async () => (await skye.sql("select from outbox where failure is null")).length === 0);
  model.on("killed task", say("Reminder"));
  await skye.restart();
  t.equal((await ann.next()).text, "Reminder");
  await skye.settled();
  t.match((await ann.ask("/automations")).text, "finished");
});

t.test("postponing a recurring one keeps its pattern", async (t) => {
  const ann = skye.person();
  const { id } = await create(ann, { cron: "0 8 1 1 *", timezone: "UTC" });
  const at = new Date(Date.now() + 3600_000).toISOString();
  await use(ann, "update_automation", { id, at });
  t.match(await skye.sql("select cron, next_run_at from automations where id = $1", [id]), [
    { cron: "0 8 1 1 *", next_run_at: new Date(at) },
  ]);
});
