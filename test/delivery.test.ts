import t from "tap";
import { say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const skye = await startSkye(t);
const { model, telegram } = skye;
t.afterEach(() => (telegram.intercept = undefined));

const refusal = (description) => ({ status: 400, description: `Bad Request: ${description}` });
const covered = ({ text, entities = [] }, type) =>
  entities
    .filter((entity) => entity.type === type)
    .map(({ offset, length }) => text.slice(offset, offset + length));

async function answer(markdown, who = skye.person()) {
  model.on("render", say(markdown));
  await who.send("skye, render");
  await skye.settled();
  return who.received();
}

t.test("code that would straddle a cut moves whole into the next message", async (t) => {
  const code = `def f(a, b):\n${"    if a < b and b > a:\n\n        return '<&>'\n".repeat(13)}    pass`;
  const prose = "Plain words here. ".repeat(217).trim();
  const parts = await answer(`${prose}\n\n\`\`\`python\n${code}\n\`\`\``);
  t.same(
    parts.map(({ text }) => text),
    [prose, code],
  );
  t.same(parts[1].entities, [{ type: "pre", language: "python", offset: 0, length: code.length }]);
});

t.test("a narrow table is aligned, and a wide one becomes a list", async (t) => {
  const [narrow] = await answer("**Prices**\n\n| Item | € |\n|---|--:|\n| **Tea** | 3 |\n| 寿司 | 12 |");
  t.same(
    [covered(narrow, "bold"), covered(narrow, "pre")],
    [["Prices"], ["Item  €\n────  ──\nTea   3\n寿司  12"]],
  );
  const [wide] = await answer(
    "| Name | Notes |\n|---|---|\n| Tea | See [the shop](https://example.com/tea) |",
  );
  t.equal(wide.text, "Name: Tea\n• Notes: See the shop");
  t.same(covered(wide, "text_link"), ["the shop"]);
});

t.test("markup and odd links stay text", async (t) => {
  const [sent] = await answer(
    '<b>x</b> <tg-button type="callback_data">y</tg-button> [me](tg://user?id=1)\n\n1. a\n   - b\n1. c',
  );
  t.equal(
    sent.text,
    '<b>x</b> <tg-button type="callback_data">y</tg-button> me (tg://user?id=1)\n\n1. a\n   • b\n2. c',
  );
  t.equal(sent.entities, undefined);
});

t.test("a 429 on a draft quietens that chat alone", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  let limitedAt;
  telegram.intercept = (method) => {
    if (method !== "sendMessageDraft" || limitedAt) return;
    limitedAt = Date.now();
    return { status: 429, description: "Too Many Requests: retry after 3", parameters: { retry_after: 3 } };
  };
  model.on("throttled", { ...say("One whole answer."), writeMs: 1500 });
  await ann.send("throttled");
  await until(() => limitedAt);
  await bob.ask("meanwhile");
  t.equal((await ann.next()).text, "One whole answer.");
  const [, next, ...rest] = telegram.calls.filter(({ payload }) => payload.chat_id === ann.id);
  t.same([next.method, next.at >= limitedAt + 3000, rest], ["sendMessage", true, []]);
});

t.test("a draft that hangs or is refused does not hold the answer", async (t) => {
  model.on("drafted", { ...say("Here."), wait: 1400 });
  telegram.intercept = (method) => (method === "sendMessageDraft" ? new Promise(() => {}) : undefined);
  t.equal((await skye.person().ask("drafted")).text, "Here.");
  telegram.intercept = (method) =>
    method === "sendMessageDraft" ? refusal("TEXTDRAFT_PEER_INVALID") : undefined;
  await skye.person().ask("drafted");
  t.same(
    telegram.calls.slice(-3).map(({ method }) => method),
    ["sendMessageDraft", "sendChatAction", "sendMessage"],
  );
});

t.test("a long answer resumes at the part that failed", async (t) => {
  let sends = 0;
  telegram.intercept = (method) => (method === "sendMessage" && ++sends === 2 ? "drop" : undefined);
  const parts = await answer(["a", "b", "c"].map((letter) => letter.repeat(3000)).join("\n\n"));
  t.same(
    parts.map(({ text }) => text[0]),
    ["a", "b", "c"],
  );
});

t.test("what Telegram objects to is sent in a plainer form", async (t) => {
  telegram.intercept = (_, { entities }) => entities && refusal("can't parse entities: nope");
  t.match(await answer("[docs](https://example.com/a)"), [{ text: "docs\nhttps://example.com/a" }]);
  telegram.intercept = (_, { text }) => (text?.length > 2000 ? refusal("message is too long") : undefined);
  t.equal((await answer("word ".repeat(600))).map(({ text }) => text).join(" "), "word ".repeat(600).trim());
  telegram.intercept = (_, { message_thread_id }) => message_thread_id && refusal("message thread not found");
  t.match(await answer("Homeless", skye.person().in(skye.group({ forum: true }), 5)), [{ text: "Homeless" }]);
});

t.test("a blocked chat is tried once", async (t) => {
  const ann = skye.person();
  telegram.chats.get(ann.id).gone = "bot was blocked by the user";
  await answer("Unheard", ann);
  t.equal(telegram.calls.filter(({ payload }) => payload.text === "Unheard").length, 1);
});
