import t from "tap";
import { call, never, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { serve, until } from "./support/util.ts";

let visits = 0;
const silent = await serve(() => visits++);
t.teardown(() => silent.close());
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${silent.port}` });
const { model } = skye;

async function spentBy({ id }) {
  const query = "select tokens from usage join scopes s on s.id = scope_id where chat_id = $1";
  return (await until(async () => (await skye.sql(query, [id]))[0], "a charge")).tokens;
}

t.test("a model call that is stopped is charged for what was sent", async (t) => {
  const ann = skye.person();
  model.on("think", { ...say("Never."), wait: never });
  await ann.send("think");
  const { raw } = await until(() => model.about("think")[0]);
  await ann.ask("/stop");
  t.ok((await spentBy(ann)) >= raw.length / 4);
});

t.test("a step that is stopped while its tool runs is charged in full", async (t) => {
  const ann = skye.person();
  const usage = { prompt_tokens: 7000, completion_tokens: 7 };
  model.on("look", { ...call("web_fetch", { url: silent.url }), usage });
  await ann.send("look");
  await until(() => visits > 0);
  await ann.ask("/stop");
  t.equal(await spentBy(ann), 7007);
});

t.test("a reply that breaks off is charged beside the one that follows", async (t) => {
  const ann = skye.person();
  function stream({ delta, response }) {
    delta({ content: "x".repeat(90_000) });
    response.end();
  }
  model.on("write", () => (model.about("write").length === 1 ? { stream } : say("Done.")));
  t.equal((await ann.ask("write")).text, "Done.");
  t.ok((await spentBy(ann)) > 30_000);
});
