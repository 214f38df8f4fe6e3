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
      "my key is hunter2",
      "is ghp_abcdefghij the right one?",
      '{"url": "https://example.com", "apiKey": "abc"}',
    ],
  };
  for (const [wanted, texts] of Object.entries(cases))
    for (const text of texts) t.equal(verdict(text), wanted, text);
});
