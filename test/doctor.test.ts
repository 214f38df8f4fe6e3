import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { Transform } from "node:stream";
import t from "tap";
import { startMcp } from "./support/mcp.ts";
import { serveMedia } from "./support/media.ts";
import { API_KEY, failure, prose } from "./support/model.ts";
import { prepareSkye } from "./support/skye.ts";
import { TOKEN } from "./support/telegram.ts";
import { sendJson, serve } from "./support/util.ts";

const skye = await prepareSkye(t);
const { model, telegram } = skye;
const media = await serveMedia(model);
const notes = await startMcp(t);
let status = 200;
const service = await serve((_request, response) =>
  sendJson(response, status, { results: [{ title: "Rain", url: "https://example.com", content: "Wet" }] }),
);
t.teardown(() => service.close());
model.routes["/v1/models"] = (_request, response) =>
  sendJson(response, status, { data: [{ id: "painter" }] });

writeFileSync(join(skye.dir, "mcp.json"), JSON.stringify({ mcpServers: { notes: { url: notes.url } } }));
mkdirSync(join(skye.dir, "skills/broken"), { recursive: true });
writeFileSync(join(skye.dir, "skills/broken/SKILL.md"), "no heading");
const optional = {
  SKYE_FALLBACK_MODEL: "spare",
  SKYE_IMAGE_MODEL: "painter",
  SKYE_SPEECH_MODEL: "speaker",
  SKYE_TRANSCRIBE_MODEL: "listener",
  SKYE_SEARCH_PROVIDER: "searxng",
  SKYE_SEARCH_URL: service.url,
  SKYE_YOUTUBE_PROXY: service.url,
  OTEL_EXPORTER_OTLP_ENDPOINT: service.url,
  SKYE_MCP_CONFIG: "mcp.json",
  SKYE_SKILLS_DIR: "skills",
};

/** Runs the doctor, and expects each of these in its report. */
async function expect(t, settings, ...lines) {
  const { code, output } = await skye.run(["doctor"], settings);
  for (const line of lines) t.match(output, line);
  for (const secret of [TOKEN, API_KEY, "hunter2"]) t.notMatch(output, secret);
  t.equal(code, output.includes("✗") ? 1 : 0);
  return output;
}

t.test("before a first start, it names what is missing and creates no tables", async (t) => {
  await expect(
    t,
    { TELEGRAM_BOT_TOKEN: "", SKYE_MODLE: "x" },
    /✗ Settings +TELEGRAM_BOT_TOKEN is missing/,
    /! Settings +SKYE_MODLE is not a setting/,
    /✓ Postgres .*next start creates/,
    /✓ Model +stand-in answers and calls tools/,
    /- Search +Set SKYE_SEARCH_PROVIDER/,
    /✗ Engine .*DOCKER_HOST/,
  );
  await skye.cluster.ensureRunning();
  t.same(await skye.sql("select from pg_tables where schemaname = 'public'"), []);
});

t.test("a sound installation passes every check, and goes on working", async (t) => {
  await skye.spawn();
  const parts =
    "Settings,Postgres,Locale,Locks,Secret,Bot,Owner,Queues,Token,Privacy mode,Webhook,Public URL,Model,Fallback,Pictures,Speech,Transcription,Search,Traces,YouTube proxy,MCP server";
  const settings = { ...optional, SKYE_PUBLIC_URL: skye.url };
  await expect(t, settings, ...parts.split(",").map((part) => `✓ ${part} `), /! Skills .*broken/);
  t.equal((await skye.person().ask("still here")).text, "echo: still here");
});

t.test("each fault comes with its remedy", async (t) => {
  status = 401;
  media.failure = failure(401, API_KEY);
  model.intercept = ({ body }) => (body.model === "spare" ? prose("Hello") : failure(401, API_KEY));
  telegram.me.can_read_all_group_messages = false;
  Object.assign(telegram.webhook, {
    pending_update_count: 3,
    last_error_date: Math.floor(Date.now() / 1000),
    last_error_message: "Wrong response from the webhook: 502 Bad Gateway",
  });
  await expect(
    t,
    { ...optional, SKYE_PUBLIC_URL: skye.url, SKYE_SECRET: "hunter2".repeat(5), SKYE_MCP_CONFIG: "none" },
    /✗ Secret .*reset-credentials/,
    /! Privacy mode .*setprivacy/,
    /✗ Webhook .*502 Bad Gateway.*Check the proxy/,
    /✗ Model .*refused the API key.*OPENAI_API_KEY/,
    /! Fallback .*called no tool/,
    /✗ Pictures .*SKYE_IMAGE_API_KEY/,
    /✗ Speech .*SKYE_SPEECH_API_KEY/,
    /✗ Transcription .*SKYE_TRANSCRIBE_API_KEY/,
    /✗ Search .*SKYE_SEARCH_API_KEY/,
    /✗ MCP server .*ENOENT/,
  );
  await expect(
    t,
    { TELEGRAM_BOT_TOKEN: "1:hunter2", DATABASE_URL: skye.cluster.url.replace("skye@", "nobody:hunter2@") },
    /✗ Token .*@BotFather/,
    /✗ Postgres .*Check DATABASE_URL/,
  );
});

t.test("a locale that breaks Russian search, a pooler, and a proxy that leads elsewhere", async (t) => {
  await skye.sql("create database ascii template template0 locale 'C'");
  // Like a pooler in transaction mode, it lets a session's locks last only as long as their transaction.
  const pooler = createServer((near) => {
    const far = connect(join(new URL(skye.cluster.url).searchParams.get("host"), ".s.PGSQL.5432"));
    const transform = (chunk, _encoding, done) => {
      const at = chunk.indexOf("pg_advisory_lock");
      if (at >= 0) chunk.write("coalesce        ", at);
      done(null, chunk);
    };
    near
      .on("error", () => {})
      .pipe(new Transform({ transform }))
      .pipe(far.on("error", () => {}))
      .pipe(near);
  }).listen(0, "127.0.0.1");
  await once(pooler, "listening");
  t.teardown(() => pooler.close());
  await expect(
    t,
    {
      DATABASE_URL: `postgres://skye@127.0.0.1:${pooler.address().port}/ascii`,
      SKYE_PUBLIC_URL: service.url,
    },
    /! Locale .*search in Russian/,
    /✗ Locks .*session mode/,
    /! Webhook .*another address/,
    /! Public URL +Something other than Skye/,
  );
});
