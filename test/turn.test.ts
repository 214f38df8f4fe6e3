import t from "tap";
import { call, failure, never, prose, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { gate, sleep, until } from "./support/util.ts";

const skye = await startSkye(t, { SKYE_TURN_STEPS: "4" });
const { model, telegram } = skye;
const callsTo = (who, method) =>
  telegram.calls.filter((c) => c.method === method && c.payload.chat_id === who.id);

t.test("a plain answer takes one request, which names nobody", async (t) => {
  const ann = skye.person();
  t.equal((await ann.ask("plain hello")).text, "echo: plain hello");
  await skye.settled();
  const [request, ...others] = model.about("plain hello");
  t.same(others, []);
  t.match(request.body.safety_identifier, /^[0-9a-f]{64}$/);
  t.notMatch(request.raw, String(ann.id));
  t.match(
    skye.process.logs().find((line) => line.msg === "turn"),
    { outcome: "answered", steps: 1, inputTokens: 100 },
  );
});

t.test("the webhook checks its secret and its body, and throttles only wrong secrets", async (t) => {
  const guess = () => fetch(`${skye.url}/telegram/webhook`, { method: "POST", body: "{}" });
  t.equal((await guess()).status, 401);
  t.equal((await skye.post({ hello: 1 })).status, 400);
  t.equal((await skye.post(skye.update({ poll: {} }))).status, 200);
  t.equal((await skye.post(skye.update({ message: { chat: null } }))).status, 200);
  for (let count = 0; count < 60; count++) await guess();
  t.equal((await guess()).status, 429);
  t.equal((await skye.person().ask("after guesses")).text, "echo: after guesses");
});

t.test("history is replayed until /reset", async (t) => {
  const ann = skye.person();
  await ann.ask("first \0thing \ud83d");
  await ann.ask("second thing");
  t.match(model.about("second thing")[0].raw, "first thing");
  t.match((await ann.ask("/reset")).text, "new conversation");
  await ann.ask("third thing");
  t.notMatch(model.about("third thing")[0].raw, "first thing");
});

t.test("/retry asks the last question again, without the old answer", async (t) => {
  const ann = skye.person();
  t.match((await ann.ask("/retry")).text, "no message");
  model.on("riddle", say("poor answer"));
  await ann.ask("riddle");
  model.on("riddle", say("better answer"));
  t.equal((await ann.ask("/retry")).text, "better answer");
  await ann.ask("after retry");
  t.notMatch(model.about("riddle")[1].raw + model.about("after retry")[0].raw, "poor answer");
});

t.test("waiting messages get 👀, can be edited, and join one turn", async (t) => {
  const ann = skye.person();
  const slow = gate();
  model.on("slow one", { ...say("done"), wait: slow.opened });
  await ann.send("slow one");
  await until(() => model.about("slow one")[0]);
  const typo = await ann.send("tpyo");
  await ann.send("and more");
  await ann.edit(typo, "typo");
  t.match((await ann.ask("/help")).text, "/reset", "commands do not wait");
  await until(() => callsTo(ann, "setMessageReaction").length === 2);
  slow.open();
  t.equal((await ann.next()).text, "done");
  t.equal((await ann.next()).text, "echo: typo\nand more");
});

t.test("a split paste is one turn", async (t) => {
  const ann = skye.person();
  model.on("the remainder", (request) => say(`${request.question.length} ${request.question.slice(-13)}`));
  await ann.send("x".repeat(4096));
  await sleep(900);
  t.equal((await ann.ask("the remainder")).text, "4110 the remainder");
  await skye.settled();
  t.same(ann.unread(), []);
});

for (const how of ["/stop", "the draft's button"]) {
  t.test(`${how} aborts the call and drops what waits`, async (t) => {
    const ann = skye.person();
    model.on(`endless ${how}`, { wait: never });
    await ann.send(`endless ${how}`);
    const { payload } = await until(() => callsTo(ann, "sendMessageDraft")[0]);
    t.ok(payload.can_stop);
    await ann.send("never mind this");
    if (how === "/stop") await ann.send("/stop");
    else await skye.deliver({ stopped_message_generation: { chat: ann.chat, draft_id: payload.draft_id } });
    t.equal((await ann.next()).text, "Stopped.");
    await until(() => model.about(`endless ${how}`)[0].aborted);
    await skye.settled();
    t.same([ann.unread(), model.about("never mind this")], [[], []]);
    t.match((await ann.ask("/stop")).text, "nothing to stop");
    t.equal((await ann.ask("move on")).text, "echo: move on");
  });
}

t.test("the answer streams as a draft, and no draft follows it", async (t) => {
  const ann = skye.person();
  const answer = `**Bold** ${"word ".repeat(100)}end`;
  model.on("stream it", { ...say(answer), writeMs: 2500 });
  await ann.ask("stream it");
  await sleep(1200);
  const own = telegram.calls.filter((c) => c.payload.chat_id === ann.id);
  t.match(own.at(-2).payload, { text: /^Bold word( word)*( w?o?r?)?$/, entities: [{ type: "bold" }] });
  t.equal(own.at(-1).method, "sendMessage");
});

t.test("faulty calls go back to the model, and hold back a final message", async (t) => {
  const ann = skye.person();
  const faults = together(
    say("Too early"),
    call("no such.tool"),
    call("send_message", '{"text": "cut'),
    call("send_message", { text: "Hi", final: false, files: { a: 1 } }),
  );
  model.on("faulty", faults, prose("Sorry."));
  t.equal((await ann.ask("faulty")).text, "Sorry.");
  const results = model.about("faulty")[1].results.join("\n");
  for (const text of ["Not sent", "no tool named", "not a complete JSON", "Bad arguments"])
    t.match(results, text);
});

t.test("a turn says when it meets the step limit", async (t) => {
  model.on("loop forever", ({ step }) => call("recall", { query: `try ${step}` }));
  t.match((await skye.person().ask("loop forever")).text, "limit of steps");
  t.equal(model.about("loop forever").length, 4);
});

t.test("empty replies are tried again, then end in one notice", async (t) => {
  const ann = skye.person();
  model.on("empty once", () => (model.about("empty once").length === 1 ? {} : say("Real.")));
  t.equal((await ann.ask("empty once")).text, "Real.");
  model.on("always empty", {});
  t.match((await ann.ask("always empty")).text, "could not get an answer");
  await skye.settled();
  t.same(ann.unread(), []);
});

t.test("a failure shows no provider detail, and an answer about errors is no failure", async (t) => {
  const boris = skye.person({ language: "ru" });
  model.on("broken", failure(500, "Internal error, request id req_8812"));
  t.match((await boris.ask("broken")).text, /^Сейчас не удалось[^_]*$/);
  model.on("what is 402", say("HTTP 402 billing error means: pay."));
  t.equal((await boris.ask("what is 402")).text, "HTTP 402 billing error means: pay.");
  t.match(skye.process.output, "HTTP 500");
});

t.test("a question that the endpoint refuses does not break later turns", async (t) => {
  const ann = skye.person();
  model.intercept = ({ raw }) => raw.includes("filtered words") && failure(400, "content_filter");
  t.match((await ann.ask("filtered words")).text, "could not get an answer");
  t.equal((await ann.ask("harmless words")).text, "echo: harmless words");
  await ann.ask("filtered words, again");
  model.intercept = undefined;
  t.match((await ann.ask("/retry")).text, /leaves them out.*\n• filtered words$/);
  t.equal((await ann.next()).text, "echo: filtered words, again");
});

t.test("a turn says when it meets the time limit", async (t) => {
  await skye.restart("SIGTERM", { SKYE_TURN_SECONDS: "0.5" });
  model.on("too slow", { wait: never });
  t.match((await skye.person().ask("too slow")).text, "time limit");
});
