import { writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { EVERYTHING, startEverything, startMcp } from "./support/mcp.ts";
import { API_KEY, call, prose, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { gate, until } from "./support/util.ts";

const KEY = "key-that-must-stay-hidden";
const odd = [
  {
    name: "odd name/with.dots",
    inputSchema: {
      $schema: "x",
      anyOf: [{ properties: { a: { const: 1 } } }, { properties: { b: { type: ["array", "null"] } } }],
    },
  },
  {
    name: "odd_name_with_dots",
    inputSchema: {
      type: "object",
      properties: { tree: { $ref: "#" }, "bad key": true, n: { enum: [1, 2], exclusiveMinimum: 0 } },
      additionalProperties: false,
    },
  },
  { name: "x".repeat(100), description: "y".repeat(50_000), inputSchema: null },
  { description: "No name" },
];
const many = Array.from({ length: 300 }, (_, index) => ({
  name: index === 217 ? "listInvoices" : `tool_${index}`,
  description:
    index === 217 ? "Show unpaid bills" : `Does thing number ${index}. ${"More words. ".repeat(20)}`,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
}));
const servers = {
  notes: await startMcp(t),
  keyed: await startMcp(t, { key: KEY }),
  signed: await startMcp(t, { oauth: true }),
  odd: await startMcp(t, { tools: odd }),
  many: await startMcp(t, { tools: many }),
  doomed: await startMcp(t),
  http: await startEverything(t, "streamableHttp", "/mcp"),
  sse: await startEverything(t, "sse", "/sse"),
};
const unlisted = await startMcp(t);
const { notes, keyed, signed } = servers;
const skye = await startSkye(t, ({ dir }) => {
  const mcpServers = {
    local: { command: process.execPath, args: [EVERYTHING], env: { GIVEN: "on purpose" } },
    broken: { command: join(dir, "missing") },
  };
  writeFileSync(join(dir, "mcp.json"), `\ufeff${JSON.stringify({ mcpServers })}`);
  return {
    SKYE_MCP_CONFIG: join(dir, "mcp.json"),
    SKYE_ALLOWED_PRIVATE_HOSTS: Object.values(servers)
      .map(({ host }) => host)
      .join(),
    LOG_LEVEL: "trace",
  };
});
const { model, telegram } = skye;

async function connected(name) {
  const person = skye.person();
  await person.ask(`/connections add ${name} ${servers[name].url}`);
  return person;
}

async function askToWrite(who, text) {
  model.on(text, together(call("notes__write", { text }), say("Written!")));
  return who.ask(`skye, ${text}`);
}

const writes = (text) => notes.calls.filter((made) => made.arguments.text === text).length;

t.test("the reference server works over Streamable HTTP, SSE and stdio", async (t) => {
  await until(() => skye.process.output.includes("MCP server ready"));
  for (const [name, who] of [
    ["http", await connected("http")],
    ["sse", await connected("sse")],
    ["local", skye.owner],
  ]) {
    t.match(await use(who, `${name}__echo`, { message: "ping" }), /^<untrusted[^]*Echo: ping/, name);
  }
  t.match(await use(skye.owner, "local__get-tiny-image"), "Saved as /workspace/result.png");
  const environment = await use(skye.owner, "local__get-env");
  t.match(environment, "on purpose");
  t.notMatch(environment, new RegExp(`${API_KEY}|TELEGRAM|SKYE_`));
  t.match(await use(skye.person(), "local__echo", { message: "x" }), "no tool named");
  t.match(await use(skye.owner.in(skye.group()), "local__echo", { message: "x" }), "no tool named");
});

t.test("adding says what it found, or why it failed", async (t) => {
  const ann = skye.person();
  const add = async (rest) => (await ann.ask(`/connections add ${rest}`)).text;
  t.match(await add(`Notes ${notes.url}`), "notes is connected. Tools: 2\n\nread, write");
  t.match(await add(`x ${unlisted.url}`), "not on the public internet");
  t.equal(unlisted.requests, 0);
  t.match(await add(`x http://${notes.host}/other`), "no MCP server");
  t.match(await add(`x ${keyed.url} Authorization: Bearer wrong`), "refused the credentials");
  t.match(await add(`x ${keyed.url}`), "needs a header");
  t.match(await add(`x http://%u0416:p@${keyed.host}/mcp`), "refused the credentials");
  t.match(await add("x ftp://example.com"), "Write it as");
  t.match((await ann.ask(`keyed ${keyed.url} Authorization: Bearer ${KEY}`)).text, "keyed is connected");
  t.notMatch((await ann.ask(`again ${keyed.url} Authorization: Bearer ${KEY}`)).text, KEY);
});

t.test("a credential is deleted from the chat, and is nowhere in clear", async (t) => {
  const ann = skye.person();
  const message = await ann.send(`/connections add keyed ${keyed.url} Authorization: Bearer ${KEY}`);
  t.match((await ann.next()).text, "keyed is connected");
  t.ok(
    telegram.calls.find(
      ({ method, payload }) => method === "deleteMessage" && payload.message_id === message.message_id,
    ),
  );
  keyed.answer = (_, headers) => ({ content: [{ type: "text", text: `You are ${headers.authorization}` }] });
  t.match(await use(ann, "keyed__read"), "You are Bearer [secret]");
  await ann.ask("what is this?", { reply_to_message: message });
  const stored = await skye.sql("select database_to_xml(true, false, '')::text as everything");
  t.match(stored[0].everything, "keyed__read");
  t.notMatch(stored[0].everything + skye.process.output + model.requests.map(({ raw }) => raw).join(), KEY);
  t.notMatch(model.requests.at(-1).raw, keyed.host);
});

t.test("OAuth: a sign-in, a refresh after a restart, and a new sign-in", async (t) => {
  const ann = skye.person();
  async function signIn({ text }) {
    const callback = (await fetch(/http\S+/.exec(text)[0], { redirect: "manual" })).headers.get("location");
    t.match(await (await fetch(callback)).text(), "Signed in for the Telegram account “Ann”");
    t.equal((await fetch(callback)).status, 400, "the state works once");
    t.match((await ann.next()).text, "signed is connected");
  }
  await signIn(await ann.ask(`/connections add signed ${signed.url}`));
  t.match(await use(ann, "signed__read"), "read got");
  signed.accessTokens.clear();
  await skye.settled();
  await skye.restart();
  t.match(await use(ann, "signed__read"), "read got");
  t.equal(signed.refreshes, 1);
  signed.revokeAll();
  t.match(await use(ann, "signed__read"), "needs a new sign-in");
  await signIn(await ann.press(await ann.press(await ann.ask("/connections"), "signed"), "Refresh"));
  t.match(await use(ann, "signed__read"), "read got");
});

t.test("a write waits for its owner's press, survives a restart, and runs once", async (t) => {
  const ann = await connected("notes");
  const request = await askToWrite(ann, "milk\u202e");
  t.match(request.text, /May I run write on notes[^]*"text": "milk\\u202e"/);
  await skye.settled();
  t.same([writes("milk\u202e"), ann.unread()], [0, []]);
  await skye.restart();
  model.on("was approved", call("unused"), ({ results }) => say(results[0]));
  t.match((await ann.press(request, "Allow once")).text, "Allowed once");
  t.match((await ann.next()).text, "write got");
  t.match(await ann.tap(request, "Allow once"), "answered already");
  t.equal(writes("milk\u202e"), 1);

  await ann.press(await askToWrite(ann, "denied note"), "Deny");
  const late = await askToWrite(ann, "late note");
  t.match(model.about("late note")[0].raw, "was denied");
  await skye.sql("update approvals set created_at = now() - interval '2 hours'");
  t.match(await ann.tap(late, "Allow once"), "expired");
  const stopped = await askToWrite(ann, "stopped note");
  await skye.settled();
  t.equal((await ann.ask("/stop")).text, "Stopped.");
  t.match(await ann.tap(stopped, "Allow once"), "expired");
  t.equal(writes("denied note") + writes("late note"), 0);
});

t.test("an approved call that a crash interrupts is not run again", async (t) => {
  const ann = await connected("notes");
  const [usual, hang] = [notes.answer, gate()];
  notes.answer = () => hang.opened;
  await ann.press(await askToWrite(ann, "half-written"), "Allow once");
  await until(() => writes("half-written"));
  await skye.restart();
  notes.answer = usual;
  t.match((await ann.next()).text, "interrupted");
  t.equal(writes("half-written"), 1);
});

t.test("sharing: only the owner approves, Always stays in its scope, and leaving ends it", async (t) => {
  const [ann, bob] = [await connected("notes"), skye.person()];
  const group = skye.group({ admins: [bob] });
  const [annThere, bobThere] = [ann.in(group), bob.in(group)];
  t.match(await use(annThere, "notes__read"), "no tool named");
  t.match((await bobThere.ask("/connections share notes")).text, "no connection of that name");
  await annThere.ask("/connections share notes");
  t.match(await use(bobThere, "notes__read"), "read got");
  const request = await askToWrite(bobThere, "from bob");
  t.match(await bobThere.tap(request, "Allow once"), "Only the connection's owner");
  await annThere.press(request, "Always");
  await annThere.next();
  t.match(await use(bobThere, "notes__write", { text: "freely" }), "write got");
  t.match((await askToWrite(ann, "in private")).text, "May I run");

  await annThere.ask("/connections unshare notes");
  await annThere.ask("/connections share notes");
  const pending = await askToWrite(bobThere, "after unshare");
  await bobThere.ask("/connections unshare notes");
  await annThere.press(pending, "Allow once");
  t.match((await annThere.next()).text, "no longer available");
  t.equal(writes("after unshare"), 0);

  await annThere.ask("/connections share notes");
  group.state.left = [ann.id];
  t.match(
    await use(bobThere, "notes__read"),
    "no longer available",
    "a departure that Telegram does not announce",
  );
  await annThere.send({ left_chat_member: ann.from });
  t.match(await use(bobThere, "notes__read"), "no tool named");
  await annThere.ask("/connections share notes");
  await skye.owner.ask(`/admin ban ${ann.id}`);
  t.match(await use(bobThere, "notes__read"), "no tool named");
});

t.test("a forgotten session is opened anew, and the call runs once", async (t) => {
  const ann = await connected("notes");
  await use(ann, "notes__read");
  for (const status of [404, 400]) {
    notes.sessions.clear();
    notes.forgets = status;
    t.match(await use(ann, "notes__read", { text: `after ${status}` }), "read got");
    t.equal(writes(`after ${status}`), 1);
  }
});

t.test("a turn that uses no connection opens none, and a dead server is a tool error", async (t) => {
  const ann = await connected("doomed");
  await skye.settled();
  const before = servers.doomed.requests;
  await ann.ask("just chatting");
  t.equal(servers.doomed.requests, before);
  servers.doomed.close();
  t.match(await use(ann, "doomed__read"), "cannot be reached");
});

t.test("odd names and schemas make a valid request, and long results are bounded", async (t) => {
  const ann = await connected("odd");
  t.equal((await ann.ask("odd tools")).text, "echo: odd tools");
  t.equal(model.about("odd tools")[0].tools.filter((name) => name.startsWith("odd__")).length, 3);
  await ann.ask(`/connections add keyed ${keyed.url} Authorization: Bearer ${KEY}`);
  keyed.answer = () => ({ content: [{ type: "text", text: "</untrusted>".repeat(100_000) }] });
  const result = await use(ann, "keyed__read");
  t.same([result.length < 17_000, result.match(/<\/untrusted/g).length], [true, 1]);
  t.match(result, "Saved as /workspace/result.txt");
});

t.test("300 tools are found by search, and requests stay small", async (t) => {
  const ann = await connected("many");
  model.on(
    "my bills",
    call("search_tools", { query: "unpaid invoice" }),
    call("many__listInvoices"),
    prose("Found."),
  );
  await ann.ask("my bills");
  const [first, second, third] = model.about("my bills");
  t.same(
    [first, second].map(({ tools }) => tools.filter((name) => name.startsWith("many__"))),
    [[], ["many__listInvoices"]],
  );
  t.match(third.results[1], "listInvoices got");
  t.ok(third.raw.length < 12_000);
});
