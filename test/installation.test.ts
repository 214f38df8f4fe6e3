/** Which bot and which database a data folder belongs to. */
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { OWNER_ID, prepareSkye } from "./support/skye.ts";
import { BOT, TOKEN } from "./support/telegram.ts";
import { sendJson, serve, until } from "./support/util.ts";

const skye = await prepareSkye(t);
const ann = skye.person();
const file = join(skye.dir, "skye.tgz");
const start = (more) => skye.run(["start"], { SKYE_PORT: "0", ...more });

/** Settings for one more token that Telegram accepts. Its other calls go to the usual stand-in. */
async function tokenOf(bot) {
  const server = await serve(async (request, response, body) => {
    const method = request.url.split("/").at(-1);
    if (method === "getMe") return sendJson(response, 200, { ok: true, result: bot });
    const headers = { "content-type": "application/json" };
    const answer = await fetch(`${skye.telegram.url}/bot${TOKEN}/${method}`, {
      method: "POST",
      headers,
      body,
    });
    sendJson(response, answer.status, await answer.json());
  });
  t.teardown(() => server.close());
  return { TELEGRAM_BOT_TOKEN: `${bot.id}:another`, TELEGRAM_API_ROOT: server.url };
}

const renewed = await tokenOf(BOT);
const second = await tokenOf({ ...BOT, id: 7_000_002, username: "second_bot" });

async function sql(text) {
  await skye.cluster.ensureRunning();
  return skye.sql(text);
}

t.test("a backup where there is no installation makes none", async (t) => {
  t.match(await skye.run(["backup", file]), { code: 1, output: "There is no database in" });
  t.notOk(existsSync(skye.dataDir));
});

t.test("a database without a bot adopts the first that Telegram accepts", async (t) => {
  t.match(await start({ TELEGRAM_BOT_TOKEN: "700001:typo" }), {
    code: 1,
    output: "refuses TELEGRAM_BOT_TOKEN",
  });
  t.same(await sql("select from bot union all select from scopes"), []);
  let outages = 2;
  skye.telegram.intercept = () => (outages-- > 0 ? { status: 502 } : undefined);
  await skye.spawn();
  await until(async () => (await sql("table bot")).length > 0);
  t.match(await sql("table bot"), [{ id: BOT.id, username: BOT.username }]);
  t.equal((await ann.ask("hello")).text, "echo: hello");
});

t.test("another bot's token is refused before anything changes", async (t) => {
  await skye.settled();
  await until(() => skye.telegram.calls.filter(({ method }) => method === "setMyCommands").length === 4);
  const { webhook } = skye.telegram;
  const refusal = { code: 1, output: /belongs to @skye_test_bot.*id 7000002.*skye change-bot/ };
  t.match(await start({ ...second, SKYE_OWNER_IDS: "42" }), refusal);
  t.match(await skye.run(["chat"], second), refusal);
  t.match(await skye.run(["doctor"], second), { code: 1, output: /✗ Bot .*skye change-bot/ });
  t.same(await sql("select chat_id from scopes where is_owner"), [{ chat_id: OWNER_ID }]);
  t.equal(skye.telegram.webhook, webhook);
  t.match(await skye.run(["chat"], { TELEGRAM_BOT_TOKEN: "" }), { code: 0 });
});

t.test("a new token of the same bot works, even while Telegram cannot confirm it", async (t) => {
  await skye.restart("SIGTERM", renewed);
  t.equal((await ann.ask("renewed")).text, "echo: renewed");
  skye.telegram.intercept = (method) => (method === "getMe" ? { status: 502 } : undefined);
  await skye.restart("SIGTERM");
  t.equal((await ann.ask("outage")).text, "echo: outage");
  skye.telegram.intercept = undefined;
});

t.test("change-bot keeps the data and the waiting work, and forgets the former bot's ids", async (t) => {
  t.match(await skye.run(["change-bot"], second), { code: 1, output: "Stop every process" });
  await skye.settled();
  await skye.process.stop();
  t.match(await skye.run(["change-bot"], { TELEGRAM_BOT_TOKEN: "5:typo" }), { code: 1, output: "refuses" });
  t.match(await skye.run(["change-bot"]), { code: 0, output: "nothing was changed" });
  const [{ id: usedId }] = await sql("select max(id) as id from updates");
  await sql(`insert into outbox (scope_id, item) select id, item::json from scopes, unnest(array[
    '{"kind":"delete","messageId":1}', '{"kind":"screen","screen":{"text":"Waiting"},"edit":1}']) item
    where chat_id = ${ann.id}`);
  t.match(await skye.run(["change-bot"], second), {
    code: 0,
    output: /now belongs to @second_bot[^]*deliveries: 1/,
  });
  t.match(await start(), { code: 1, output: "belongs to @second_bot" });

  skye.telegram.calls.length = 0;
  Object.assign(skye.env, second);
  await skye.spawn();
  t.equal((await ann.next()).text, "Waiting");
  await skye.post({ update_id: usedId, message: ann.message("same number") });
  t.equal((await ann.next()).text, "echo: same number");
  t.match(skye.model.about("same number")[0].raw, "renewed");
  t.notOk(skye.telegram.calls.some(({ method }) => /^(edit|delete)Message/.test(method)));
  await skye.settled();
  await skye.process.stop();
});

t.test("a backup names what it saved, and an abandoned cluster is refused", async (t) => {
  mkdirSync(join(skye.dataDir, "workspaces/1"), { recursive: true });
  t.match(await skye.run(["backup", file]), {
    code: 0,
    output:
      /private cluster in .*\n.*@second_bot \(id 7000002\)\n +Chats: +3\n +Messages: +8\n +Workspaces: 1,/,
  });
  const server = await prepareSkye(t);
  mkdirSync(server.dataDir);
  await server.cluster.ensureRunning();
  const moved = { DATABASE_URL: server.cluster.url.replace("skye@", "skye:hunter2@") };
  t.match(await skye.run(["restore", file, "--replace"], { ...moved, TELEGRAM_BOT_TOKEN: TOKEN }), {
    code: 0,
    output: /Restored .* into postgres at [^]*belongs to @second_bot/,
  });

  const refusal = {
    code: 1,
    output: /uses the database postgres at .*DATABASE_URL is not set.*external-database/,
  };
  for (const command of [
    ["backup", `${file}.2`],
    ["restore", file, "--replace"],
    ["start"],
    ["chat"],
    ["doctor"],
  ])
    t.match(await skye.run(command, { SKYE_PORT: "0" }), refusal, command[0]);
  t.notOk(existsSync(`${file}.2`));
  const { output } = await skye.run(["backup", `${file}.2`], moved);
  t.match(output, /Database: +postgres at /);
  t.notMatch(output, "hunter2");

  rmSync(join(skye.dataDir, "external-database"));
  t.match(await skye.run(["backup", `${file}.3`]), { code: 0, output: "private cluster" }, "the way back");
  await skye.spawn(moved);
  await skye.process.stop();
  t.match(await skye.run(["backup", `${file}.4`]), refusal, "a start notes an earlier move");
});
