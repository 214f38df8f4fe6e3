import t from "tap";
import { isFormAnswer, mayHoldKey } from "../routes/telegram/commands/connections/form.ts";
import { isZoneAnswer } from "../routes/telegram/commands/zone-answer.ts";
import { startSkye } from "./support/skye.ts";

const skye = await startSkye(t);
const { model, telegram } = skye;
const FORWARDED = { forward_origin: { type: "hidden_user", sender_user_name: "Uncle", date: 1 } };

const open = async (who, command, label) => who.press(await who.ask(command), label);

async function deletedIn({ id }) {
  await skye.settled();
  return telegram.calls.filter(({ method, payload }) => method === "deleteMessage" && payload.chat_id === id)
    .length;
}

t.test("/connections with a word that it does not know lists them, and asks nothing", async (t) => {
  const ann = skye.person();
  t.match((await ann.ask("/connections list")).text, "Connect your own apps");
  t.equal((await ann.ask("hello?")).text, "echo: hello?");
  t.equal(await deletedIn(ann), 0);
});

t.test("a question asked after Add is answered, and a key that follows is still caught", async (t) => {
  const ann = skye.person();
  await open(ann, "/connections", "Add");
  t.equal((await ann.ask("what do I type here?")).text, "echo: what do I type here?");
  t.equal(await deletedIn(ann), 0);
  t.match((await ann.ask("my notes https://mcp.example.com/mcp hunter2")).text, "Write it as");
  t.match((await ann.ask("Use token: hunter2", FORWARDED)).text, "Write it as");
  t.equal(await deletedIn(ann), 2);
  await ann.ask("never mind");
  t.notMatch(model.requests.at(-1).raw, "hunter2");
});

t.test("a real request is answered while the time zone question is open", async (t) => {
  const ann = skye.person();
  await open(ann, "/settings", "Time zone");
  for (const text of ["Write me a poem about rain", "Shorter"])
    t.equal((await ann.ask(text)).text, `echo: ${text}`);
  t.match((await ann.ask("Europe/Lisbon")).text, "Time zone: Europe/Lisbon");
});

t.test("files, voice notes and forwards pass every open question", async (t) => {
  const questions = [
    ["/settings", "Time zone"],
    ["/connections", "Add"],
    ["/agents", "New agent"],
  ];
  for (const [command, label] of questions) {
    const ann = skye.person();
    const others = [
      [ann.document("a.txt", "inside", { caption: "sum up" }), "inside"],
      [{ voice: { ...telegram.addFile(Buffer.from("OggS")), duration: 1 } }, "recording"],
      [{ text: "Berlin", ...FORWARDED }, "echo"],
    ];
    for (const [content, answer] of others) {
      await open(ann, command, label);
      t.match((await ann.ask(content)).text, answer, command);
    }
    t.equal(await deletedIn(ann), 0);
  }
});

t.test("an agent's question lets talk pass, and then takes only a reply to itself", async (t) => {
  const ann = skye.person();
  const question = await open(ann, "/agents", "New agent");
  t.match((await ann.ask("x".repeat(60))).text, "over 48 characters");
  for (const text of ["Remind me tomorrow to call the dentist", "at nine"])
    t.equal((await ann.ask(text)).text, `echo: ${text}`);
  t.match((await ann.ask("Pirate", ann.replyTo(question))).text, "Describe it");
  await ann.ask("Talks like one");
  t.match((await ann.ask("what are instructions?")).text, "echo");
});

t.test("sentences with codes in them are answered after Add, and stay in the chat", async (t) => {
  const ann = skye.person();
  await open(ann, "/connections", "Add");
  for (const text of [
    "Is IBAN DE89370400440532013000 valid?",
    "track parcel 1Z999AA10123456784",
    "the key is 5th from left",
    "covid19",
  ])
    t.equal((await ann.ask(text)).text, `echo: ${text}`);
  t.equal(await deletedIn(ann), 0);
});

t.test("Skye says what became of a message that it took for a connection", async (t) => {
  const [ann, boris] = [skye.person(), skye.person({ language: "ru" })];
  await open(ann, "/connections", "Add");
  t.match((await ann.ask("notes mcp.example.com/mcp")).text, /not answered it.*\/ask/);
  t.match((await ann.ask(ann.document("a.json", "{}"))).text, /not read that file.*\/ask/);
  t.match((await ann.ask("1Z999AA10123456784")).text, /removed your message, because.*\/ask/);
  t.equal(await deletedIn(ann), 1);
  t.match((await ann.ask("/ask 1Z999AA10123456784")).text, "echo: 1Z999AA10123456784");
  await open(boris, "/connections", "Добавить");
  t.match((await boris.ask("пароль: hunter2")).text, /удалила.*\/ask/);
  t.match((await ann.in(skye.group()).ask("/connections add token: hunter2")).text, /removing it.*\/ask/);
});

t.test("a typed cancel ends every question", async (t) => {
  const ann = skye.person();
  for (const [command, label, word] of [
    ["/settings", "Time zone", "Cancel."],
    ["/connections", "Add", "отмена"],
    ["/agents", "New agent", "cancel"],
  ]) {
    await open(ann, command, label);
    t.equal((await ann.ask(word)).text, "Cancelled.");
    t.equal((await ann.ask("Berlin")).text, "echo: Berlin");
  }
  await open(ann, "/settings", "Time zone");
  await ann.ask("remind me to call mum");
  await ann.send("cancel");
  t.match(await ann.everything(), ["closed the menu's question", "echo: cancel"]);
  t.equal((await ann.ask("Berlin")).text, "echo: Berlin");
});

t.test("a request is no agent's name and no time zone", async (t) => {
  const ann = skye.person();
  for (const text of ["remind me tomorrow to call mum", "напомни купить молоко", "Tell me about Paris"]) {
    await open(ann, "/agents", "New agent");
    t.equal((await ann.ask(text)).text, `echo: ${text}`);
  }
  await open(ann, "/settings", "Time zone");
  t.match((await ann.ask("Call Mum")).text, /“Call Mum”.*\/ask/);
  t.equal((await ann.ask("Translate Guten Morgen")).text, "echo: Translate Guten Morgen");
});

t.test("an agent's answers are shown as taken, and its instructions may end in a question", async (t) => {
  const ann = skye.person();
  await open(ann, "/agents", "New agent");
  t.match((await ann.ask("Do It All Bot")).text, /“Do It All Bot” as the agent's name.*\/ask/);
  t.match((await ann.ask("What to cook tonight")).text, "“What to cook tonight” as the agent's description");
  const instructions = "When I send a problem, give hints. Ask me: what have you tried?";
  t.match((await ann.ask(instructions)).text, "as the agent's instructions");
  await ann.ask("hello");
  t.match(model.requests.at(-1).system, instructions);
});

t.test("a mistyped zone is told from talk", async (t) => {
  const isZone = (text) => isZoneAnswer({ text }, {});
  for (const text of ["Europe/Berln", "Berln", "new yrok", "Sao Paolo", "UTC+33", "+3.5", "Нижний Новгород"])
    t.ok(isZone(text), text);
  for (const text of [
    "hello",
    "Спасибо",
    "tell a joke",
    "Weather today",
    "2+2",
    "Berlin?",
    "今天天气怎么样",
    "👍",
  ])
    t.notOk(isZone(text), text);
});

t.test("a mistyped connection is told from talk, and deleted only if it may hold a key", async (t) => {
  const verdict = (text) => (!isFormAnswer({ text }) ? "talk" : mayHoldKey(text) ? "deleted" : "kept");
  const cases = {
    talk: [
      "hello",
      "The key is to rest, so plan me a quiet week",
      "Open 2026-01-05-meeting-notes and shorten it",
      "what is an API key?",
      "LH1234",
      "the key is practice",
      "ключ — терпение",
      "x-ray: what does it show",
      "the bearer arrived late",
      "summarise commit 3f2a9c81d7e4b6a05c11 for me",
      "look https://example.com/a and tell me more",
      "summarise https://example.com/a-long-article-title-2024",
      "https://example.com/news",
      "is https://mcp.example.com/mcp any good?",
    ],
    kept: [
      "notes https://a-rather-long-host.example.com:8443/mcp",
      "notes https://a-rather-long-host.example.com",
      "notes mcp.example.com/mcp",
      "https://example.com/sse",
    ],
    deleted: [
      "notes https://example.com/api abc",
      "notes https://example.com hunter",
      "notes https://example.com?k=1",
      "notes https://me:pw@example.com",
      "notes example.com/mcp/abcdefghijklmnopqrs",
      "Authorization: Bearer abc",
      "s3cr3t-key",
      "my password is swordfish",
      "the key is hunter2 I think",
      "X-Auth: abc",
      "notes 3f2a9c81d7e4b6a05c11",
      "use 3f2a9c81d7e4b6a05c11 as the token",
      "here it is aB3dE5gH7jK9mN1pQ",
      "try 0123456789abcdef0123456789abcdef then",
      "notes https://example.com?k=1 add this please",
      "my key is hunter2",
      "is ghp_abcdefghij the right one?",
      '{"url": "https://example.com", "apiKey": "abc"}',
    ],
  };
  for (const [wanted, texts] of Object.entries(cases))
    for (const text of texts) t.equal(verdict(text), wanted, text);
});
