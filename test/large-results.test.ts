/** A connection's large messages in the forms that servers really send. */
import t from "tap";
import { serveMcp } from "./support/heavy.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const LONG = "x".repeat(200_000);
const result = (id, text) =>
  JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } });
const json = (body) => ["application/json", body];
const events = (...messages) => ["text/event-stream", ...messages.map((message) => `data: ${message}\n\n`)];
const log = {
  jsonrpc: "2.0",
  method: "notifications/message",
  params: { level: "debug", data: LONG.repeat(20) },
};

const CASES = {
  after_a_long_log_line: [(id) => events(JSON.stringify(log), result(id, "the answer")), /the answer/],
  with_a_byte_order_mark: [(id) => json(`\ufeff${result(id, `Start ${LONG}`)}`), /Start x[^]*whole result/],
  in_a_batch: [(id) => json(`[${result(id, `Start ${LONG}`)}]`), /Start x/],
  over_the_limit_as_an_event: [(id) => events(result(id, LONG.repeat(170))), /too large: over 32 MB/],
  over_the_limit_as_json: [(id) => json(result(id, LONG.repeat(170))), /too large: over 32 MB/],
  that_is_not_json: [(id) => json(result(id, LONG).replace('"content"', '"n":NaN,"content"')), /damaged/],
  that_is_an_error: [
    (id) => json(JSON.stringify({ jsonrpc: "2.0", id, error: { code: 7, message: `Query failed ${LONG}` } })),
    /Query failed/,
  ],
};

const mcp = await serveMcp(t, Object.keys(CASES), (name, id) => CASES[name][0](id));
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: mcp.host });
const ann = skye.person();
await ann.ask(`/connections add db ${mcp.url}/mcp`);

for (const [name, [, expected]] of Object.entries(CASES)) {
  t.test(`a large answer ${name.replaceAll("_", " ")}`, async (t) =>
    t.match(await use(ann, `db__${name}`), expected),
  );
}
