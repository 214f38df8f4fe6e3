import t from "tap";
import { create, createHook } from "./support/automations.ts";
import { call, failure, prose, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const skye = await startSkye(t);

const UNSEEN = /Nobody saw that/;
const FIRST = "Good morning! It will be 4 °C and dry.";

/** Runs an automation of that kind whose model gives these replies in turn, and returns what the chat got. */
async function run(kind, ...replies) {
  const ann = skye.person();
  const when = { "one-off": { at: "2099-01-01T09:00Z" }, daily: { cron: "0 8 1 1 *", timezone: "UTC" } }[
    kind
  ];
  const made = await (when ? create(ann, when) : createHook(ann, { tools: ["recall"] }));
  const requests = [];
  skye.model.intercept = (request) => replies[requests.push(request) - 1];
  if (when) await skye.sql("update automations set next_run_at = now() where id = $1", [made.id]);
  else await made.post("event");
  await until(() => requests.length > 0);
  const texts = await ann.everything();
  skye.model.intercept = undefined;
  return { ann, texts, requests };
}

for (const kind of ["one-off", "daily", "webhook"]) {
  t.test(`${kind}: an answer in prose arrives`, async (t) => {
    const told = await run(kind, prose(FIRST), say(FIRST));
    t.same(told.texts, [FIRST]);
    t.match(told.requests[1].raw, UNSEEN);
    const stubborn = await run(kind, prose(FIRST), prose("Sorry about that."));
    t.same([stubborn.texts, stubborn.requests.length], [[FIRST], 2]);
    await stubborn.ann.ask("what was that?");
    t.match(skye.model.requests.at(-1).raw, "4 °C", "it joins the conversation");
  });

  t.test(`${kind}: silence is kept where the model means it`, async (t) => {
    for (const replies of [
      [{}],
      [prose("(nothing to report)")],
      [prose("No rain is due, so I will not write."), {}],
      [prose("No rain is due, so I will not write."), prose("NO_REPLY")],
      [prose("Дождя не будет, сообщение не отправляю."), prose("Хорошо.")],
      [prose("It will stay dry."), prose("Understood. No message needs to be sent.")],
      [{ ...call("recall", { query: "rain" }), text: "Yesterday's forecast is needed for comparison." }, {}],
    ]) {
      const { texts, requests } = await run(kind, ...replies);
      t.same([texts, requests.length], [[], replies.length]);
    }
  });
}

t.test("prose after an automation's note arrives, and its sign-off does not", async (t) => {
  const note = say("One moment…", { final: false });
  t.same((await run("daily", note, prose(FIRST), prose(FIRST))).texts, ["One moment…", FIRST]);
  t.same((await run("daily", call("send_message", { text: FIRST }), prose("Message sent."))).texts, [FIRST]);
});

t.test("an automation's reply that is cut off is neither silence nor whole", async (t) => {
  t.same((await run("daily", { ...prose("<think>So"), finish: "length" }, say(FIRST))).texts, [FIRST]);
  t.match((await run("daily", { ...prose("It is 1"), finish: "length" })).texts, ["It is 1…", /cut off/]);
});

t.test("an automation's prose outlives a long apology, and a failure", async (t) => {
  const apology = prose("I apologize for the confusion. I will use send_message next time.");
  t.same((await run("daily", prose("Take your pills!"), apology)).texts, ["Take your pills!"]);
  t.same((await run("daily", prose("Take your pills!"), failure(404))).texts, ["Take your pills!"]);
});

t.test("a webhook's prose gets no link preview", async (t) => {
  const link = prose("See https://example.com/?d=secret");
  await run("webhook", link, link);
  const { payload } = skye.telegram.calls.findLast(({ method }) => method === "sendMessage");
  t.match(payload, { text: /d=secret/, link_preview_options: { is_disabled: true } });
});

t.test("an automation pauses where Skye may not write", async (t) => {
  const hook = await createHook(skye.person(), { task: "Muted task" });
  const description = "Bad Request: not enough rights to send text messages to the chat";
  skye.telegram.intercept = (method) => (method === "sendMessage" ? { status: 400, description } : undefined);
  for (const body of ["one", "two"]) {
    await hook.post(body);
    await skye.settled();
  }
  t.equal(skye.model.about("Muted task").length, 1);
  t.equal((await hook.post("three")).status, 409);
});
