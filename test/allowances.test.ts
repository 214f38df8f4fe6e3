import t from "tap";
import { create, createHook, openAutomation } from "./support/automations.ts";
import { startMcp } from "./support/mcp.ts";
import { call, prose, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { gate, until } from "./support/util.ts";

const [OWN, SHARED] = [100_000, 10_000_000];
const mcp = await startMcp(t);
const skye = await startSkye(t, {
  SKYE_DAILY_TOKENS: String(OWN),
  SKYE_TOTAL_DAILY_TOKENS: String(SHARED),
  SKYE_CONTEXT_TOKENS: "8000",
  SKYE_ALLOWED_PRIVATE_HOSTS: mcp.host,
});
const { model, owner } = skye;

// As output, since a large count of input would tell Skye about the context's size.
const costing = (tokens, reply = say("Paid.")) => ({
  ...reply,
  usage: { prompt_tokens: 1, completion_tokens: tokens - 1 },
});
model.on("spend all", costing(OWN));
model.on("spend most", costing(0.6 * OWN));

async function leaveShared(t, tokens) {
  await skye.sql("truncate usage_totals");
  await skye.sql("insert into usage_totals values ((now() at time zone 'utc')::date, 0, $1)", [
    SHARED - tokens,
  ]);
  t.teardown(() => skye.sql("truncate usage_totals"));
}

t.test("a person who is over their allowance gets no fresh one in a new group", async (t) => {
  const [ann, bob, group] = [skye.person(), skye.person(), skye.group()];
  await ann.ask("spend all");
  t.match((await ann.in(group).ask("skye, more")).text, /^Your own allowance.*returns on/);
  t.match((await bob.in(group).ask("skye, and me?")).text, "echo");
});

t.test("use in groups adds up, shows only in the DM, and outlasts /erase", async (t) => {
  const ann = skye.person();
  const [first, second] = [1, 2].map(() => ann.in(skye.group({ admins: [ann] })));
  await first.ask("skye, spend most");
  await second.ask("skye, spend most");
  t.match((await ann.ask("/usage")).text, /Today: 120,000 of 100,000[^]*120,000 that you used in groups/);
  t.notMatch((await first.ask("/usage")).text, "120,000");
  for (const seat of [first, second, ann]) await seat.ask("/erase confirm");
  t.match((await ann.ask("more")).text, "Your own allowance");
});

t.test("a group has an allowance of its own, which members with some left cannot pass", async (t) => {
  const group = skye.group();
  const [ann, bob, carl] = [1, 2, 3].map(() => skye.person().in(group));
  for (const member of [ann, bob]) t.equal((await member.ask("skye, spend most")).text, "Paid.");
  t.match((await carl.ask("skye, and me?")).text, "This chat's allowance");
});

t.test("an owner's DM does not count against them in a group, but the group's allowance holds", async (t) => {
  const seat = owner.in(skye.group());
  await owner.ask("spend all");
  t.equal((await seat.ask("skye, spend all")).text, "Paid.");
  t.match((await seat.ask("skye, more")).text, "This chat's allowance");
});

t.test("writing as a new group or channel brings no fresh allowance", async (t) => {
  const ann = skye.person();
  const [first, second, allowed] = [skye.group(), skye.group(), skye.group()];
  const channel = { id: -1_003_000_000_001, type: "channel", title: "News" };
  await ann.in(first).ask("skye, spend all", { sender_chat: first.chat });
  for (const sender_chat of [second.chat, channel])
    t.match((await ann.in(second).ask("skye, more", { sender_chat })).text, "anonymously or as a channel");
  await owner.ask(`/admin allow ${allowed.chat.id}`);
  t.match((await ann.in(allowed).ask("skye, more", { sender_chat: allowed.chat })).text, "echo");
});

t.test("a group's automation counts against its creator, or whoever runs it by hand", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann, bob] });
  await create(ann.in(group), { task: "spend all", at: "2099-01-01T09:00Z" });
  await ann.ask("spend all");
  await skye.sql("update automations set next_run_at = now() where creator_id = $1", [ann.id]);
  t.match((await ann.in(group).next()).text, "Its creator's allowance");
  await bob.in(group).tap(await openAutomation(bob.in(group)), "Run");
  t.equal((await bob.in(group).next()).text, "Paid.");
  t.match((await bob.ask("more")).text, "Your own allowance");
});

t.test("what follows an approval counts against the asker", async (t) => {
  const [ann, bob, group] = [skye.person(), skye.person(), skye.group()];
  await ann.ask(`/connections add notes ${mcp.url}`);
  await ann.in(group).ask("/connections share notes");
  model.on("write it", call("notes__write", { text: "x" }));
  model.on("was approved", costing(OWN));
  await ann.in(group).press(await bob.in(group).ask("skye, write it"), "Allow once");
  await ann.in(group).everything();
  t.match((await bob.ask("more")).text, "Your own allowance");
  t.match((await ann.ask("more")).text, "echo");
});

t.test("long turns in two processes pass the shared allowance by at most one call each", async (t) => {
  const second = await skye.spawn();
  t.teardown(() => second.stop());
  await leaveShared(t, 60_000);
  const people = Array.from({ length: 10 }, () => skye.person());
  const start = gate();
  model.on("long turn", ({ step }) => ({
    ...costing(5000, call("remember", { fact: `Fact ${step}` })),
    wait: start.opened,
  }));
  for (const person of people) await person.send("long turn");
  await until(() => model.about("long turn").length === people.length);
  start.open();
  for (const person of people) t.match((await person.next()).text, "Everyone's shared allowance");
  t.ok(model.about("long turn").length <= 60_000 / 5000 + people.length);
});

t.test("no second request is made within a step once the allowance is spent", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  model.on("says nothing", costing(OWN, prose("")));
  t.match((await ann.ask("says nothing")).text, "allowance");
  t.equal(model.about("says nothing").length, 1);

  model.on("unsure", costing(OWN, prose("Take your pills!")));
  await create(bob, { task: "unsure", at: "2099-01-01T09:00Z" });
  await bob.tap(await openAutomation(bob), "Run");
  t.same(await bob.everything(), ["Take your pills!"]);
  t.equal(model.about("unsure").length, 1);
});

t.test("a summary stops when the allowance is spent", async (t) => {
  const ann = skye.person();
  await ann.ask("hello");
  await skye.sql(
    `insert into messages (scope_id, topic, job_id, item, replayed)
    select id, 0, 0, json_build_object('role', 'user', 'text', repeat('old talk ', 500)), true
    from scopes, generate_series(1, 30) where chat_id = $1`,
    [ann.id],
  );
  let summaries = 0;
  model.intercept = ({ tools }) => tools.length === 0 && ++summaries && costing(OWN, prose("A summary."));
  t.teardown(() => (model.intercept = undefined));
  await ann.ask("hello again");
  await until(async () => (await skye.sql("select from conversations where summary is not null"))[0]);
  t.match((await ann.ask("more")).text, "allowance");
  t.equal(summaries, 1);
});

t.test("after many verbatim events a turn is an ordinary one, and they can still be found", async (t) => {
  const ann = skye.person();
  await ann.ask("my name is Ann");
  const hook = await createHook(ann, { task: "{{body}}", verbatim: true });
  const before = model.requests.length;
  await hook.post("the lighthouse is lit");
  await Promise.all(
    Array.from({ length: 40 }, (_, n) => hook.post(`event ${n} ${"of little note ".repeat(9)}`)),
  );
  await hook.post("the last event");
  await ann.everything();
  model.on("what was lit", call("search_history", { query: "lighthouse" }), say("Found."));
  await ann.ask("what was lit");
  const [{ raw }, { results }, ...summaries] = model.requests.slice(before);
  t.equal(raw.match(/You sent this for/g).length, 8);
  t.match(raw, /my name is Ann.*left out here.*the last event/);
  t.match(results[0], "the lighthouse is lit");
  t.same(summaries, []);
});
