/** Whatever a model writes for the person reaches them, once, however it was written. */
import t from "tap";
import { call, failure, prose, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { gate, serve, until } from "./support/util.ts";

let pageIsReady = Promise.resolve();
const site = await serve(async (_request, response) => {
  await pageIsReady;
  response.end("Opens at nine.");
});
t.teardown(() => site.close());
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${site.port}` });
const { model } = skye;

const RECIPE = "Pancakes: 2 eggs, 1 cup of flour, 1 cup of milk. Whisk and fry.";
const SAVED = "I have also noted for next time that you are fond of them, as you asked.";
const CUT_OFF = "My answer was cut off before its end. Say “continue” for the rest.";
const note = (text) => say(text, { final: false });
const unmarked = (text) => call("send_message", { text });
const beside = (text, reply) => ({ ...reply, text });
const remember = call("remember", { fact: "Likes pancakes" });
const recall = call("recall", { query: "pancakes" });

let turns = 0;

/** One turn in a new chat, with the model's replies in order; the last one repeats. */
async function turn(...replies) {
  const ann = skye.person();
  const marker = `turn ${++turns};`;
  model.on(marker, () => replies[model.about(marker).length - 1] ?? replies.at(-1));
  await ann.send(marker);
  return { ann, texts: await ann.everything(), requests: model.about(marker) };
}

/** Each row is a name, the model's replies, what the chat gets, and how many requests that takes. */
function check(rows) {
  for (const [name, replies, wanted, requestCount = replies.length] of rows) {
    t.test(name, async (t) => {
      const { texts, requests } = await turn(...replies);
      t.same(texts, wanted);
      t.equal(requests.length, requestCount);
    });
  }
}

check([
  [
    "a remark that the model was told of and left unsent stays private",
    [beside("private prose", say("Heard."))],
    ["Heard."],
    2,
  ],
  [
    "prose that was sent before is not sent again",
    [note(RECIPE), beside(RECIPE, remember), say("Enjoy!")],
    [RECIPE, "Enjoy!"],
  ],
  [
    "prose beside a call arrives before a longer message",
    [beside(RECIPE, remember), say(SAVED)],
    [RECIPE, SAVED],
  ],
  ["plain prose is the answer", [prose("Paris.")], ["Paris."]],
  ["prose after a note arrives", [note("One moment…"), prose("Paris.")], ["One moment…", "Paris."]],
  [
    "an answer in the note's own words arrives",
    [note("Let me see if the shop is open"), prose("The shop is open.")],
    ["Let me see if the shop is open", "The shop is open."],
  ],
  ["a report that it has answered does not", [note("Paris."), prose("I have answered.")], ["Paris."]],
  [
    "prose beside a call arrives before closing prose",
    [beside(RECIPE, remember), prose("Enjoy!")],
    [RECIPE, "Enjoy!"],
  ],
  [
    "prose beside a call arrives before a closing message",
    [beside(RECIPE, remember), say("Enjoy!")],
    [RECIPE, "Enjoy!"],
  ],
  ["prose beside a search arrives", [beside(RECIPE, recall), say("Enjoy!")], [RECIPE, "Enjoy!"]],
  ["prose beside the final message arrives", [beside(RECIPE, say("Enjoy!"))], [RECIPE, "Enjoy!"]],
  [
    "a short answer beside a call arrives",
    [beside("It is 42.", remember), say("Saved.")],
    ["It is 42.", "Saved."],
  ],
  [
    "prose beside a call arrives when nothing follows",
    [beside("I'll remember that.", remember), {}],
    ["I'll remember that."],
  ],
  [
    "prose that the model then sends arrives once",
    [beside(RECIPE, remember), say("Whisk 2 eggs, 1 cup of flour and 1 cup of milk, and fry.")],
    ["Whisk 2 eggs, 1 cup of flour and 1 cup of milk, and fry."],
  ],
  [
    "narration stays private",
    [beside("Let me look through what I know about you.", recall), say("No.")],
    ["No."],
  ],
  ["thinking aloud stays private", [beside("The user asks for a sum. That is easy.", say("4"))], ["4"]],
  [
    "a claim beside a call that failed is not sent",
    [beside("Your reminder is set for nine tomorrow.", call("create_automation")), say("When?")],
    ["When?"],
  ],
  [
    "a reply of nothing but markers is asked again",
    [prose("<context>\nNow: noon\n</context>"), prose("Hi.")],
    ["Hi."],
  ],
  ["an empty reply after a result is asked again", [recall, {}, prose("Nothing yet.")], ["Nothing yet."]],

  [
    "a call written as JSON",
    [prose('{"name":"send_message","arguments":{"text":"Paris.","final":true}}')],
    ["Paris."],
  ],
  [
    "a call with tags for its arguments",
    [
      prose(
        "<function=send_message><parameter=text>42</parameter><parameter=final>True</parameter></function>",
      ),
    ],
    ["42"],
  ],
  ["values of the wrong type", [call("send_message", { text: 42, final: "true", files: "" })], ["42"]],
  ["reasoning in a message", [say("<think>Easy.</think>\nParis.")], ["Paris."]],
  ["a missing final, then the same again", [unmarked("Paris.")], ["Paris."], 2],
  [
    "a missing final, then the same as prose",
    [unmarked("It is Paris."), prose("Paris it is")],
    ["It is Paris."],
  ],
  ["a missing final, then nothing", [unmarked("Paris."), {}], ["Paris."]],
  ["a missing final on a note", [unmarked("Un instant"), recall, say("Paris.")], ["Un instant", "Paris."]],
  [
    "a missing final for ever",
    ["It is Paris.", "Paris it is.", "So it is Paris.", "Yes."].map(unmarked),
    ["It is Paris.", "Paris it is.", "So it is Paris."],
    3,
  ],
  [
    "a missing final on each of many parts",
    [...["A", "B", "C"].map(unmarked), say("D")],
    ["A", "B", "C", "D"],
  ],
  [
    "a missing final, then a one-word answer",
    [unmarked("I checked for overdue items."), prose("None.")],
    ["I checked for overdue items.", "None."],
  ],
  [
    "a repeated note does not end the work",
    [note("Ich schaue."), recall, note("Ich schaue."), remember, say("Um 9.")],
    ["Ich schaue.", "Um 9."],
  ],
  ["a refrain is no repeat", [together(note("La"), note("Verse"), say("La"))], ["La", "Verse", "La"]],
  [
    "a note and then nothing is asked about",
    [note("One moment…"), {}, prose("Paris.")],
    ["One moment…", "Paris."],
  ],
  [
    "a message that was held back goes out if the model stands by it",
    [together(recall, say("Paris.")), prose("I have answered.")],
    ["Paris."],
  ],
  ["a message under another key", [call("send_message", { message: "Paris.", final: true })], ["Paris."]],
  [
    "short prose beside the final message is left to the model",
    [beside("17 × 23 = 391.", say("More?")), say("391.")],
    ["More?", "391."],
  ],
  ["which may leave it unsent", [beside("Ich habe es.", say("Um 9.")), prose("Understood.")], ["Um 9."]],
  [
    "a preamble costs no request",
    [beside("Perfect! I have all the information I need.", say("At 9."))],
    ["At 9."],
  ],
  [
    "a guess before a search stays private",
    [beside("I believe that the shop opens at 8 on most days, but I'll verify that.", recall), say("At 9.")],
    ["At 9."],
  ],
  [
    "a cut-off message in tags",
    [{ ...prose("<function=send_message><parameter=text>It is 1"), finish: "length" }],
    ["It is 1…", CUT_OFF],
  ],
  [
    "a cut-off message in Python",
    [{ ...prose('[send_message(text="It is a=1'), finish: "abort" }],
    ["It is a=1…", CUT_OFF],
  ],
  ["a final that is never true", [note("Paris.")], ["Paris."], 4],
  ["the same message twice in one step", [together(say("Paris."), say("paris"))], ["Paris."]],
  ["the same search and answer again and again", [together(recall, say("Paris."))], ["Paris."], 2],

  [
    "cut-off prose is said to be cut",
    [{ ...prose("The dose is 1"), finish: "length" }],
    ["The dose is 1…", CUT_OFF],
  ],
  [
    "a cut-off message is sent as far as it goes",
    [{ ...call("send_message", '{"text":"The dose is 1'), finish: "length" }],
    ["The dose is 1…", CUT_OFF],
  ],
  ["a whole message at the limit is not called cut", [{ ...say("Paris."), finish: "length" }], ["Paris."]],
]);

t.test("the model is told of prose that nobody saw, and what is sent for it can be found", async (t) => {
  const { ann, requests } = await turn(beside(RECIPE, remember), say("Enjoy!"));
  t.match(requests[1].results, [/^Saved.*Nobody saw the text/s]);
  model.on("look back", call("search_history", { query: "flour" }), ({ results }) => say(results[0]));
  t.match((await ann.ask("look back")).text, RECIPE);
  t.notMatch(model.about("look back")[0].raw, "Nobody saw");
});

t.test("a reply that only copies the question is asked again", async (t) => {
  const ann = skye.person();
  model.on("the rent", ({ raw, body }) =>
    prose(raw.includes("Nobody saw an answer") ? "940." : body.messages.at(-1).content),
  );
  await ann.send(
    ann.document("lease.txt", "Flat 4, Mill Lane: 940 euros a month.", { caption: "How much is the rent?" }),
  );
  t.same(await ann.everything(), ["940."]);
});

t.test("prose beside a call arrives though the model then fails", async (t) => {
  const { texts } = await turn(beside(RECIPE, remember), failure(503));
  t.match(texts, [RECIPE, /could not get an answer/]);
});

t.test("a note goes out before the slow work of its step", async (t) => {
  const ann = skye.person();
  const page = gate();
  pageIsReady = page.opened;
  model.on("slow page", together(call("web_fetch", { url: site.url }), note("Reading…")), say("At nine."));
  t.equal((await ann.ask("slow page")).text, "Reading…");
  await until(async () => (await skye.sql("select from outbox")).length === 0);
  await skye.restart();
  page.open();
  t.same(await ann.everything(), ["At nine."], "and not again after a crash");
  t.match(model.about("slow page").at(-1).results, [/Opens at nine/, "Sent."]);
});

t.test("a file that has changed is sent again under the same words", async (t) => {
  const step = (content) =>
    together(call("write_file", { path: "a.txt", content }), say("Here", { files: "a.txt", final: false }));
  const { texts } = await turn(step("one"), step("two"), say("Done."));
  t.equal(texts.filter((text) => text === "Here").length, 2);
});

t.test("a repeated call has its effect once", async (t) => {
  const reminder = call("create_automation", { name: "Tea", task: "Tea", at: "2099-01-01T09:00Z" });
  const { ann, texts, requests } = await turn(reminder, reminder, say("Set."));
  t.same(texts, ["Set."]);
  t.match(requests[2].results, [/^Created/, /^Already done.*Created/]);
  t.equal((await ann.ask("/automations")).buttons.filter(({ text }) => text.includes("Tea")).length, 1);
});

t.test("a call that fails again and again gets a warning, and then ends the turn", async (t) => {
  const failing = call("read_file", { path: "missing.txt" });
  const heeded = await turn(failing, failing, failing, prose("I cannot find it."));
  t.same(heeded.texts, ["I cannot find it."]);
  t.same(
    heeded.requests.map(({ raw }) => raw.includes("repeating yourself")),
    [false, false, false, true],
  );
  t.same(heeded.requests[3].tools, ["send_message"]);
  const ignored = await turn(failing);
  t.match(ignored.texts, [/kept repeating the same step/]);
  t.equal(ignored.requests.length, 4);
});

t.test("a cut-off call is never run", async (t) => {
  const half = '{"name":"write_file","arguments":{"path":"a.txt","content":"Half of';
  const { requests } = await turn(
    { ...prose(half), finish: "length" },
    call("read_file", { path: "." }),
    say("No."),
  );
  t.match(requests[2].results, [/not a complete JSON object/, "The workspace is empty."]);
});
