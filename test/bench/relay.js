// The baseline: the smallest durable relay. It stores the update, locks the chat, reads its history,
// calls the model, stores the answer and sends it. Plain JavaScript, so that it pays for no type stripping.
import Fastify from "fastify";
import pg from "pg";

const { DATABASE_URL, OPENAI_BASE_URL, TELEGRAM_API_ROOT, TELEGRAM_BOT_TOKEN, SKYE_PORT } = process.env;
const pool = new pg.Pool({ connectionString: DATABASE_URL });
const locks = new pg.Pool({ connectionString: DATABASE_URL, max: 1, idleTimeoutMillis: 0 });
await pool.query(`create table if not exists updates (id bigint primary key, body json not null);
  create table if not exists messages (id bigserial primary key, chat bigint, role text, content text);
  create index if not exists by_chat on messages (chat, id)`);

const post = (url, body) =>
  fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

async function answer({ chat, text }) {
  await locks.query("select pg_advisory_lock($1)", [chat.id]);
  const { rows } = await pool.query("select role, content from messages where chat = $1 order by id", [
    chat.id,
  ]);
  const messages = [{ role: "system", content: "Be helpful." }, ...rows, { role: "user", content: text }];
  const events = await (
    await post(`${OPENAI_BASE_URL}/chat/completions`, { model: "m", stream: true, messages })
  ).text();
  const reply = [...events.matchAll(/^data: (\{.*)$/gm)]
    .map(([, data]) => JSON.parse(data).choices[0]?.delta.content ?? "")
    .join("");
  await pool.query(
    "insert into messages (chat, role, content) values ($1, 'user', $2), ($1, 'assistant', $3)",
    [chat.id, text, reply],
  );
  await (
    await post(`${TELEGRAM_API_ROOT}/bot${TELEGRAM_BOT_TOKEN}/sendMessage`, { chat_id: chat.id, text: reply })
  ).text();
  await locks.query("select pg_advisory_unlock($1)", [chat.id]);
}

const app = Fastify();
app.post("/telegram/webhook", async ({ body }, reply) => {
  const { rowCount } = await pool.query("insert into updates values ($1, $2) on conflict do nothing", [
    body.update_id,
    body,
  ]);
  if (rowCount) void answer(body.message);
  return reply.send();
});
await app.listen({ host: "127.0.0.1", port: Number(SKYE_PORT) });
