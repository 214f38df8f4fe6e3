/** What one chat waits for, the others do not. */
import t from "tap";
import { createHook, openAutomation } from "./support/automations.ts";
import { numbered, pageOf, plant } from "./support/heavy.ts";
import { call, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { gate, serve, until } from "./support/util.ts";

const site = await serve(async (_request, response) =>
  response.writeHead(200, { "content-type": "text/html" }).end(pageOf(60_000)),
);
t.teardown(() => site.close());
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${site.port}` });
const { model, telegram } = skye;
t.afterEach(() => (telegram.intercept = undefined));

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const unsent = async ({ chat }) =>
  (await skye.sql("select from outbox join scopes s on s.id = scope_id where chat_id = $1", [chat.id]))
    .length;

/** Holds every call of one method, or only those for one chat, until the test lets them through. */
function hold(method, who) {
  const [arrived, release] = [gate(), gate()];
  telegram.intercept = (called, { chat_id }) =>
    called === method && (!who || chat_id === who.chat.id) ? (arrived.open(), release.opened) : undefined;
  return { arrived: arrived.opened, release: release.open };
}

t.test("commands that wait for Telegram hold no connection to the database", async (t) => {
  const members = times(15, () => skye.person().in(skye.group()));
  const lookup = hold("getChatMember");
  const sending = Promise.all(members.map((member) => member.send("/reset")));
  await until(() => telegram.calls.filter(({ method }) => method === "getChatMember").length === 15);
  t.same(await skye.sql("select from pg_stat_activity where state = 'idle in transaction'"), []);
  t.equal((await skye.person().ask("meanwhile")).text, "echo: meanwhile");
  lookup.release();
  await sending;
  for (const member of members) t.match(await member.everything(), { length: 1, 0: /admins/ });
});

t.test("ten /workspace over many files hold up nobody", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  await plant(
    ann,
    numbered(20_000, (n) => [`${n}`, ""]),
  );
  const listing = Promise.all(times(10, () => ann.send("/workspace")));
  const answer = await bob.ask("meanwhile");
  await listing;
  const list = await ann.next();
  t.match(list.text, "Files: 20001");
  t.ok(answer.message_id < list.message_id);
});

t.test("while four chats fetch twenty pages each, a fifth's files are read in their turn", async (t) => {
  const readers = times(4, () => skye.person());
  model.on(
    "read all",
    together(...times(20, (n) => call("web_fetch", { url: `${site.url}/${n}` }))),
    say("read"),
  );
  for (const who of readers) await who.send("read all");
  await until(() => model.about("read all").length === 4);
  const ann = skye.person();
  for (const content of ["hello", "a longer text\n".repeat(5000)])
    t.match((await ann.ask(ann.document("a.txt", content))).text, content.slice(0, 5));
  t.same(
    readers.flatMap((who) => who.received()),
    [],
  );
  for (const who of readers) await who.send("/stop");
  await skye.settled();
});

t.test("700 /help in a group queue only a few replies, and /stop clears them", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann] });
  const sending = hold("sendMessage", group);
  for (let n = 0; n < 700; n++) await bob.in(group).send("/help");
  t.equal(await unsent(group), 10);
  await ann.in(group).send("/stop");
  sending.release();
  t.match(await ann.in(group).everything(), { length: 2, 0: /\/ask/, 1: "Stopped." });
});

t.test("commands past the bound are not run, and the chat is told once", async (t) => {
  const ann = skye.person();
  const sending = hold("sendMessage", ann);
  for (let topic = 2; topic < 52; topic++) await ann.in(ann, topic).send("/help");
  for (let n = 0; n < 5; n++) await ann.send("/reset");
  sending.release();
  t.match((await ann.everything()).slice(50), { length: 1, 0: /skipped some/ });
});

t.test("the stop button of a draft leaves earlier answers that are still on their way", async (t) => {
  const ann = skye.person();
  const sending = hold("sendMessage", ann);
  for (const [index, text] of ["one", "two"].entries()) {
    await ann.send(text);
    await until(async () => (await unsent(ann)) === index + 1);
  }
  await skye.deliver({ stopped_message_generation: { chat: ann.chat, draft_id: 1 } });
  sending.release();
  t.same((await ann.everything()).slice(0, 2), ["echo: one", "echo: two"]);
});

t.test("a member's /stop clears only their own replies", async (t) => {
  const group = skye.group();
  const [ann, bob] = [skye.person().in(group), skye.person().in(group)];
  const sending = hold("sendMessage", group);
  for (const who of [ann, bob, ann, bob]) await who.send("/usage");
  await bob.send("/stop");
  sending.release();
  t.match(await ann.everything(), { length: 3, 2: "Stopped." });
});

for (const way of ["deleting it", "/stop"]) {
  t.test(`a hook that outruns Telegram queues few messages, and ${way} clears them`, async (t) => {
    const ann = skye.person();
    const hook = await createHook(ann, { task: "event {{n}}", verbatim: true });
    await ann.everything();
    const question = await ann.press(await openAutomation(ann), "Delete");
    const sending = hold("sendMessage", ann);
    const waiting = async () => (await skye.sql("select from jobs where state = 'waiting'")).length;
    for (let n = 1; n <= 10; n++) {
      await hook.post({ n });
      // So that each is a message of its own, as events are that come slowly.
      await skye.sql("update jobs set run_at = now() where state = 'waiting'");
      if (n <= 6) await until(async () => (await unsent(ann)) === n);
    }
    t.same([await unsent(ann), await waiting()], [6, 4]);
    await (way === "/stop" ? ann.send("/stop") : ann.tap(question, "Delete"));
    sending.release();
    t.same(
      (await ann.everything()).filter((text) => text.includes("event")),
      ["event 1"],
    );
  });
}

t.test("with polling, one chat's slow commands hold up no other, and outlive a crash in order", async (t) => {
  await skye.restart("SIGTERM", { SKYE_PUBLIC_URL: "", SKYE_ACCESS: "allowlist" });
  const stranger = skye.person().in(skye.group());
  const owner = skye.owner.in(skye.group());
  await owner.setBot("member");
  await owner.next();
  const lookup = hold("getChatMember");
  for (let n = 0; n < 10; n++) await stranger.send("/help");
  for (const text of ["/reset", "/ask after the reset"]) await owner.send(text);
  await lookup.arrived;
  await skye.owner.send("meanwhile");
  await until(() => skye.owner.received().some(({ text }) => text === "echo: meanwhile"));
  await until(() => telegram.queue.length === 0);
  t.same(owner.unread(), []);
  await until(async () => (await skye.sql("select from outbox")).length === 0);
  await skye.process.stop("SIGKILL");
  telegram.intercept = undefined;
  await skye.spawn({ SKYE_PUBLIC_URL: "", SKYE_ACCESS: "allowlist" });
  t.match(await owner.everything(), { length: 2, 1: /after the reset/ });
});
