import t from "tap";
import { call, failure, never, prose, say, startModel } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { sleep, until } from "./support/util.ts";

const spare = await startModel();
t.teardown(() => spare.close());
const skye = await startSkye(t, {
  SKYE_MODEL_IDLE_SECONDS: "0.6",
  SKYE_CONTEXT_TOKENS: "8000",
  SKYE_MODELS: "mistral,gemini,groq,deepseek,gpt-6-luna,new-openai",
  SKYE_FALLBACK_MODEL: "spare",
  SKYE_FALLBACK_BASE_URL: spare.url,
});
const { model } = skye;
t.afterEach(() => (model.intercept = undefined));

async function userOf(name) {
  const person = skye.person();
  await person.press(await person.press(await person.ask("/settings"), "Model"), name);
  return person;
}

const toolMessages = ({ body }) => body.messages.filter((message) => message.tool_calls);

t.test("Mistral: refused fields are dropped for good, and roles and ids are put right", async (t) => {
  const ann = skye.person();
  await ann.ask("history from another model");
  await ann.press(await ann.press(await ann.ask("/settings"), "Model"), "mistral");
  model.intercept = ({ body }) => {
    const extra = ["safety_identifier", "stream_options"].filter((field) => field in body);
    const detail = extra.map((field) => ({ type: "extra_forbidden", loc: ["body", field] }));
    if (extra.length > 0) return { status: 422, body: { object: "error", message: { detail } } };
    if (body.messages.some(({ role }, at) => role === "user" && body.messages[at - 1].role === "tool")) {
      return { status: 400, body: { message: "Unexpected role 'user' after role 'tool'" } };
    }
    if (body.messages.some(({ tool_call_id }) => tool_call_id && !/^[a-zA-Z0-9]{9}$/.test(tool_call_id))) {
      return failure(400, "Tool call id must be a-z, A-Z, 0-9, with a length of 9");
    }
  };
  const parts = [
    { type: "thinking", thinking: [{ type: "text", text: "private" }] },
    { type: "text", text: "Bonjour" },
  ];
  model.on("french", {
    stream: ({ delta, response }) => (delta({ content: parts }, "stop"), response.end()),
  });
  t.equal((await ann.ask("french one")).text, "Bonjour");
  await ann.ask("french two");
  t.equal(model.about("french two").length, 1);
});

t.test("Gemini: calls without indexes or ids, and signatures that must come back", async (t) => {
  const ann = await userOf("gemini");
  model.intercept = (request) => {
    const refuse = (message) => ({ status: 400, body: [{ error: { code: 400, message } }] });
    if ("prompt_cache_key" in request.body)
      return refuse('Unknown name "prompt_cache_key": Cannot find field.');
    if (
      toolMessages(request).some(({ tool_calls }) => !tool_calls[0].extra_content?.google.thought_signature)
    ) {
      return refuse("Function call is missing a thought_signature in functionCall parts.");
    }
  };
  const stream = ({ delta, response }) => {
    delta({ tool_calls: [{ function: { name: "recall", arguments: '{"query":"a"}' } }] });
    delta({ tool_calls: [{ extra_content: { google: { thought_signature: "sig1" } } }] });
    delta({ tool_calls: [{ id: "", function: { name: "recall", arguments: '{"query":"b"}' } }] }, "stop");
    response.end();
  };
  model.on("twins", { stream }, say("Both ran."));
  t.equal((await ann.ask("twins")).text, "Both ran.");
  const last = model.about("twins").at(-1);
  t.same(last.results, ["No fact matches.", "No fact matches."]);
  t.equal(toolMessages(last)[0].tool_calls[0].extra_content.google.thought_signature, "sig1");
  t.equal((await ann.ask("unsigned history")).text, "echo: unsigned history");
});

t.test("OpenAI: function tools come with reasoning switched off", async (t) => {
  model.intercept = ({ body }) =>
    body.reasoning_effort !== "none" &&
    failure(
      400,
      "Function tools with reasoning_effort are not supported. Use /v1/responses or set reasoning_effort to 'none'.",
    );
  for (const [name, requests] of [
    ["gpt-6-luna", 1],
    ["new-openai", 2],
  ]) {
    t.equal((await (await userOf(name)).ask(`on ${name}`)).text, `echo: on ${name}`);
    t.equal(model.about(`on ${name}`).length, requests);
  }
});

t.test("the connection is kept, even when the response ends after its last event", async (t) => {
  const ann = skye.person();
  async function stream({ delta, response }) {
    delta({ content: "Hi." }, "stop");
    response.write("data: [DONE]\n\n");
    await sleep(20);
    response.end();
  }
  model.on("keep alive", { stream });
  for (let count = 0; count < 4; count++) await ann.ask("keep alive").then(() => sleep(100));
  t.ok(new Set(model.about("keep alive").map(({ port }) => port)).size <= 2);
});

t.test("broken streams are tried again", async (t) => {
  const ann = await userOf("groq");
  const breaks = {
    "closed early": ({ delta, response }) => (delta({ content: "Half" }), response.end()),
    "error in stream": ({ write, response }) => (
      write({ error: { code: "tool_use_failed" } }),
      response.end()
    ),
    "finished in error": ({ delta, response }) => (delta({ content: "Half" }, "error"), response.end()),
    "connection reset": ({ delta, response }) => (delta({ content: "Half" }), response.destroy()),
  };
  for (const [name, stream] of Object.entries(breaks)) {
    model.on(name, () => (model.about(name).length === 1 ? { stream } : say("Whole.")));
    t.equal((await ann.ask(name)).text, "Whole.", name);
  }
});

t.test("silence ends a call, but reasoning is not silence", async (t) => {
  const ann = skye.person();
  const silent = { stream: ({ response }) => response.flushHeaders() };
  model.on("silent once", () => (model.about("silent once").length === 1 ? silent : say("Awake.")));
  await ann.send("silent once");
  await until(() => model.about("silent once")[0]);
  t.equal((await ann.ask("hello?")).text, "Awake.");
  t.equal((await ann.next()).text, "echo: hello?");
  async function stream({ delta, response }) {
    for (let beat = 0; beat < 15; beat++) await sleep(100).then(() => delta({ reasoning: "hm" }));
    delta({ content: "Thought." }, "stop");
    response.end();
  }
  model.on("ponder", { stream });
  t.equal((await ann.ask("ponder")).text, "Thought.");
  t.equal(model.about("ponder").length, 1);
});

t.test("reasoning is replayed to its own model only, and never shown", async (t) => {
  const ann = await userOf("deepseek");
  model.intercept = (request) =>
    toolMessages(request).some((message) => message.reasoning_content === undefined) &&
    failure(400, "The reasoning_content in the thinking mode must be passed back to the API.");
  const reasoning = {
    reasoning_content: "my private thought",
    reasoning_details: [{ type: "reasoning.encrypted", data: "x" }],
  };
  model.on("think", { ...call("recall", { query: "x" }), reasoning }, say("Done."));
  await ann.ask("think");
  await skye.settled();
  await skye.restart();
  t.equal((await ann.ask("and again")).text, "echo: and again");
  t.match(toolMessages(model.about("and again").at(-1)), [reasoning, { reasoning_content: "" }]);

  model.intercept = () => failure(503);
  t.equal((await ann.ask("fall back")).text, "echo: fall back");
  t.notMatch(spare.about("fall back")[0].raw, /reasoning|private thought/);
  t.equal(
    spare.about("fall back")[0].headers.authorization,
    undefined,
    "the main key stays with the main endpoint",
  );
  t.notMatch(JSON.stringify(skye.telegram.calls), "private thought");
});

const long = (index) => `entry ${index}. ${"Some words of filler. ".repeat(70)}`;

t.test("a long conversation is summarised", async (t) => {
  const ann = skye.person();
  model.on("entry", say("Noted."));
  model.intercept = ({ tools, question }) =>
    tools.length === 0 && prose(`Gist of ${/entry \d+/.exec(question)[0]}`);
  for (let index = 0; index < 14; index++) await ann.ask(long(index));
  await until(async () => (await skye.sql("select from conversations where summary is not null"))[0]);
  await ann.ask("so far?");
  t.match(model.about("so far?")[0].raw, /Gist of entry 0.*entry 13/);
  t.notMatch(model.about("so far?")[0].raw, "entry 1.");
});

t.test("a summary that hangs delays nobody and loses nothing", async (t) => {
  const ann = skye.person();
  model.intercept = spare.intercept = ({ tools }) => tools.length === 0 && { wait: never };
  for (let index = 100; index < 130; index++) await ann.ask(long(index));
  const { raw } = model.about("entry 129")[0];
  t.match(raw, /entry 127.*entry 128/);
  t.ok(raw.length < 8000 * 4, "the request stays within its budget");
  t.equal((await skye.sql("select from messages where said ~ '^entry 1\\d\\d'")).length, 30);
});

t.test("an overflow is met with a shorter request", async (t) => {
  const ann = skye.person();
  for (let index = 200; index < 204; index++) await ann.ask(long(index));
  model.intercept = ({ raw }) =>
    raw.includes("entry 200") && failure(400, "This model's maximum context length is 4096 tokens");
  t.equal((await ann.ask("still there?")).text, "echo: still there?");
});
