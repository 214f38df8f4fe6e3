/** Files against erasure, against each other, and against the limits on disk. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import t from "tap";
import { MB, numbered, plant, startHeavyMcp } from "./support/heavy.ts";
import { startMcp } from "./support/mcp.ts";
import { call, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { serve, sleep, until } from "./support/util.ts";

const site = { body: "", requests: 0 };
const server = await serve(async (_request, response) => (site.requests++, response.end(site.body)));
t.teardown(() => server.close());
const [heavy, mcp] = [await startHeavyMcp(t, 0.5 * MB), await startMcp(t, { key: "very-secret-key" })];
const skye = await startSkye(t, {
  SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${server.port},${heavy.host},${mcp.host}`,
  SKYE_WORKSPACE_MAX_MB: "1",
});
const { model, telegram } = skye;
t.afterEach(() => (telegram.intercept = undefined));

async function resultsOf(who, marker, calls) {
  model.on(marker, together(...calls), say("done"));
  await who.ask(marker);
  return model.about(marker).at(-1).results;
}

t.test("a file that is saved and then read in one step has its new content", async (t) => {
  const ann = skye.person();
  await plant(ann, { "a.txt": "old content" });
  site.body = "new content";
  const read = call("read_file", { path: "a.txt" });
  const calls = [read, call("web_fetch", { url: server.url, save_as: "a.txt" }), read];
  t.match(await resultsOf(ann, "save and read", calls), [/old content/, /^Saved/, /new content/]);
});

t.test("twelve saves in one step keep within the limit", async (t) => {
  const ann = skye.person();
  site.body = "x".repeat(0.9 * MB);
  const saves = Array.from({ length: 12 }, (_, n) =>
    call("web_fetch", { url: server.url, save_as: `${n}.txt` }),
  );
  t.match(await resultsOf(ann, "save twelve", saves), [/^Saved/, ...Array(11).fill(/workspace is full/)]);
  t.same(readdirSync(await skye.workspaceOf(ann)), ["0.txt"]);
});

t.test("files that wait to be sent count towards the limit, and /stop frees their room", async (t) => {
  const ann = skye.person();
  await plant(ann, { "a.bin": Buffer.alloc(0.6 * MB) });
  telegram.intercept = (method) => (method === "sendDocument" ? { status: 502 } : undefined);
  const send = (text) => say(text, { files: ["a.bin"], final: false });
  model.on("send twice", send("one"), send("two"), say("done"));
  await ann.send("send twice");
  t.match((await until(() => model.about("send twice")[2])).results, ["Sent.", /no room on disk/]);
  await until(async () => (await skye.sql("select from jobs where state = 'running'")).length === 0);
  t.equal((await ann.ask("/stop")).text, "Stopped.");
  telegram.intercept = undefined;
  model.on("send again", say("", { files: ["a.bin"] }));
  t.equal((await ann.ask("send again")).file.size, 0.6 * MB);
  await until(async () => (await skye.sql("select from queued_files")).length === 0, "the bytes to go");
});

t.test("a file counts as sent at once, however long its bytes take to delete", async (t) => {
  const ann = skye.person();
  await plant(ann, { "a.txt": "hello" });
  const keeper = new pg.Client(skye.cluster.url);
  await keeper.connect();
  telegram.intercept = async (method) => {
    if (method === "sendDocument") await keeper.query("begin; lock table queued_chunks");
  };
  model.on("send slowly", say("", { files: ["a.txt"] }));
  t.equal((await ann.ask("send slowly")).file.size, 5);
  await until(async () => (await skye.sql("select from outbox")).length === 0, "the send to be recorded");
  t.equal((await skye.sql("select from queued_files")).length, 1);
  await keeper.end();
  await until(async () => (await skye.sql("select from queued_files")).length === 0, "the bytes to go");
});

t.test("no file comes back that a connection was saving during /erase", async (t) => {
  const ann = skye.person();
  // Each save measures the workspace first, so with these the ten take a while.
  const root = await plant(
    ann,
    numbered(3000, (n) => [`old/${n}`, ""]),
  );
  await ann.ask(`/connections add big ${heavy.url}/json`);
  model.on("get the parts", call("big__files"), say("saved"));
  await ann.send("get the parts");
  await until(() => existsSync(join(root, "part0.bin")));
  await ann.send("/erase confirm");
  t.notOk(existsSync(join(root, "part9.bin")), "the tool was still at work");
  t.match(await ann.everything(), [/Everything is erased/]);
  await sleep(1000);
  t.notOk(existsSync(root));
  t.same(
    await skye.sql("select from workspaces join scopes on id = scope_id where chat_id = $1", [ann.id]),
    [],
  );
});

t.test("/erase empties the cache of every process", async (t) => {
  const first = skye.process;
  const ann = skye.person();
  const secondPage = () => use(ann, "web_fetch", { url: server.url, offset: 5 });
  site.body = "page before erasure";
  await secondPage();
  site.body = "page after erasure";
  t.match(await secondPage(), "before erasure");
  const second = await skye.spawn();
  first.child.kill("SIGSTOP");
  await ann.send("/erase confirm");
  await until(
    async () => (await skye.sql("select from jobs where kind = 'erase' and state <> 'done'")).length === 0,
  );
  first.child.kill("SIGCONT");
  await second.stop();
  await ann.everything();
  t.match(await secondPage(), "after erasure");
});

t.test("a long result is saved whole and without the key, wherever in it the key lies", async (t) => {
  const ann = skye.person();
  await ann.send(`/connections add notes ${mcp.url} Authorization: Bearer very-secret-key`);
  await ann.everything();
  const text = `Start ${"very-secret-key ёж\n".repeat(40_000)}End`;
  mcp.answer = () => ({ content: [{ type: "text", text }] });
  const result = await use(ann, "notes__read");
  t.match(
    result,
    /Start \[secret\] ёж[^]*bytes left out[^]*End\n<\/untrusted>\nThe whole result: \[Saved as/,
  );
  t.notMatch(result, /very-|\ufffd/);
  const saved = statSync(join(await skye.workspaceOf(ann), "result.txt"));
  t.equal(saved.size, Buffer.byteLength(text.replaceAll("very-secret-key", "[secret]")));
});
