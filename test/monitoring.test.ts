import t from "tap";
import { failure, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { serve, until } from "./support/util.ts";

const traces = [];
const collector = await serve((request, response, body) => {
  if (request.url === "/v1/traces") traces.push(String(body));
  response.writeHead(200, { "content-type": "application/json" }).end("{}");
});
t.teardown(() => collector.close());
const skye = await startSkye(t, { SKYE_METRICS_TOKEN: "scrape", OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
const scrape = (token) => fetch(`${skye.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
const ann = skye.person();

t.test("metrics count turns, tokens, failures and queues, for the token's holder", async (t) => {
  const usage = { prompt_tokens: 900, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 700 } };
  skye.model.on("private words", { ...say("private answer"), usage });
  skye.model.on("refused", failure(404));
  await ann.ask("private words");
  await ann.ask("refused");
  skye.telegram.intercept = () => ({ status: 502 });
  await ann.send("/help");
  const text = await (await scrape("scrape")).text();
  for (const line of [
    'skye_tokens_total{type="cached"} 700',
    'skye_turn_seconds_count{part="own"} 1',
    'skye_failures_total{kind="model missing"} 1',
    "skye_queue_depth 0",
  ]) {
    t.match(text, line);
  }
  t.match(text, /skye_outbox_depth [12]\n[^]*skye_outbox_lag_seconds 0?\d*\.\d+/);
  t.equal((await scrape("guess")).status, 401);
});

t.test("traces have a turn's parts and no content", async (t) => {
  const sent = await until(() => traces.join().includes("model missing") && traces.join());
  for (const name of ["job message", "model", "tools"]) t.match(sent, `"name":"${name}"`);
  t.notMatch(sent, new RegExp(`private|${ann.id}`));
});

t.test("without a token there is no metrics route", async (t) => {
  await skye.restart("SIGKILL", { SKYE_METRICS_TOKEN: "" });
  t.equal((await scrape("")).status, 404);
  t.equal((await fetch(`${skye.url}/healthz`)).status, 200);
});
