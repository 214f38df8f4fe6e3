/** No chat sticks on a request that is too long, and no endpoint cuts one unnoticed. */
import t from "tap";
import { ContextSize } from "../agent/context-size.ts";
import { isOverflow } from "../agent/dialects.ts";
import { listedSize } from "../agent/listed-size.ts";
import { failure, prose, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { sendJson, serve } from "./support/util.ts";

const filler = (tokens) => "Some words of filler. ".repeat(Math.round(tokens / 5.5));
/** The stand-in's tokenizer. */
const tokensIn = ({ raw }) => Math.ceil(raw.length / 4);
const promptOf = (text) => ({ system: "", tools: [], items: [{ role: "user", text }] });

const noteAnswer = (context, text, read) => context.noteAnswer({ prompt: promptOf(text), read });

/** A chat with some 12,000 tokens of history, sent while the endpoint had no limit. */
async function longChat(t, settings) {
  const skye = await startSkye(t, settings);
  const ann = skye.person();
  skye.model.on("entry", say("Noted."));
  for (let index = 0; index < 16; index++) await ann.ask(`entry ${index}. ${filler(750)}`);
  return { skye, model: skye.model, ann };
}

t.test("a refusal that states the size is answered, and the size holds for every chat", async (t) => {
  const { skye, model, ann } = await longChat(t);
  model.intercept = (request) =>
    tokensIn(request) > 8192 &&
    failure(
      400,
      `The input (${tokensIn(request)} tokens) is longer than the model's context length (8192 tokens).`,
    );
  t.equal((await ann.ask("still there?")).text, "echo: still there?");
  t.match(
    model.about("still there?").map(({ raw }) => raw),
    [/entry 0\./, /entry 12\./],
  );
  const boris = skye.person();
  for (let index = 0; index < 12; index++) await boris.ask(`entry by Boris. ${filler(750)}`);
  t.ok(model.about("entry by Boris").every((request) => tokensIn(request) <= 8192));
});

for (const [name, refusal] of Object.entries({
  "in unknown words": failure(400, "Ungültige Eingabe"),
  "as a server error": failure(500, "Internal error"),
  "as a gateway's error": failure(502, "Provider returned error"),
  "as spent credit": failure(402, "Prompt tokens limit exceeded: 14558 > 8192"),
  "as a dropped connection": { stream: ({ response }) => response.destroy() },
  "as a reply with no room": {
    ...prose("The"),
    finish: "length",
    usage: { prompt_tokens: 16_382, completion_tokens: 2 },
  },
  "as a rate limit": failure(429, "Request too large on tokens per min (TPM)"),
  "with status 200": { status: 200, body: { error: "no" } },
})) {
  t.test(`an overflow ${name} is answered`, async (t) => {
    const { model, ann } = await longChat(t);
    model.intercept = (request) => tokensIn(request) > 8192 && refusal;
    t.equal((await ann.ask("still there?")).text, "echo: still there?");
  });
}

t.test("a refusal for another reason leaves the conversation whole", async (t) => {
  const { model, ann } = await longChat(t);
  model.intercept = ({ raw }) => raw.includes("bad words") && failure(400, "content_filter");
  t.match((await ann.ask("bad words")).text, "could not get an answer");
  let failures = 3;
  model.intercept = () => failures-- > 0 && failure(500);
  t.equal((await ann.ask("in an outage")).text, "echo: in an outage");
  await ann.ask("good words");
  t.match(model.about("good words")[0].raw, "entry 0.");
  t.ok(
    model.requests.every(({ tools }) => tools.length > 0),
    "nothing was summarised",
  );
});

t.test("an endpoint that cuts silently gets a shorter request, and owners are told once", async (t) => {
  const { skye, model, ann } = await longChat(t);
  model.intercept = (request) => {
    const usage = { prompt_tokens: Math.min(tokensIn(request), 4096), completion_tokens: 10 };
    return { ...prose(tokensIn(request) > 4096 ? "Blind." : "Seen."), usage };
  };
  t.equal((await ann.ask("first try")).text, "Seen.");
  t.equal((await ann.ask("second try")).text, "Seen.");
  t.equal(model.about("second try").length, 1);
  t.match(await skye.owner.everything(), { length: 1, 0: /context is too small/ });
});

t.test("an endpoint that drops the oldest messages is noticed within two turns", async (t) => {
  const skye = await startSkye(t);
  const ann = skye.person();
  skye.model.intercept = (request) => {
    const excess = tokensIn(request) - 8000;
    const prompt_tokens = tokensIn(request) - Math.max(0, Math.ceil(excess / 790) * 790);
    return { ...prose(excess > 0 ? "Blind." : "Seen."), usage: { prompt_tokens, completion_tokens: 10 } };
  };
  const answers = [];
  for (let index = 0; index < 16; index++)
    answers.push((await ann.ask(`entry ${index}. ${filler(750)}`)).text);
  t.notMatch(answers.join(""), "Blind.Blind.");
  t.match((await skye.owner.next()).text, /context is too small/);
});

t.test("a model with no room for the tools still answers, and owners are told", async (t) => {
  const skye = await startSkye(t);
  skye.model.intercept = (request) => tokensIn(request) > 1024 && failure(400, "prompt is too long");
  t.equal((await skye.person().ask("hello")).text, "echo: hello");
  t.match(skye.model.requests.at(-1), { tools: { length: 1 }, system: /do not fit/ });
  t.match((await skye.owner.next()).text, /context is too small/);
});

t.test("requests keep within the size that the endpoint lists, which doctor shows", async (t) => {
  const { skye, model } = await longChat(t, (harness) => {
    harness.model.routes["/v1/models"] = (_request, response) =>
      sendJson(response, 200, {
        data: [
          { id: "other", max_model_len: 2048 },
          { id: "stand-in", max_model_len: 6000 },
        ],
      });
    return {};
  });
  const largest = Math.max(...model.requests.map(tokensIn));
  t.ok(largest > 3000 && largest < 6000, `${largest} tokens`);
  t.match((await skye.run(["doctor"])).output, /! Model .*Its context is 6000 tokens. Raise/);
});

t.test("the size is read from each server's listing", async (t) => {
  let pages;
  const server = await serve((request, response) =>
    sendJson(response, pages[request.url] ? 200 : 404, pages[request.url] ?? {}),
  );
  t.teardown(() => server.close());
  const loaded = { models: [{ name: "m:latest", context_length: 4096 }] };
  for (const [listing, wanted] of [
    [{ data: [{ id: "m", context_length: 9000 }] }, 9000],
    [[{ id: "m", context_length: 9000 }], 9000],
    [{ data: [{ id: "m", context_window: 9000 }] }, 9000],
    [{ data: [{ id: "m-2701", aliases: ["m"], max_context_length: 9000 }] }, 9000],
    [{ data: [{ id: "a.gguf", owned_by: "llamacpp", meta: { n_ctx: 9000, n_ctx_train: 32_768 } }] }, 9000],
    [{ data: [{ id: "m:latest", owned_by: "library" }] }, 4096],
    [{ data: [{ id: "m", context_length: "many" }] }, undefined],
    [{ data: null }, undefined],
    [undefined, undefined],
  ]) {
    pages = { "/v1/models": listing, "/api/ps": loaded };
    t.equal(await listedSize({ baseUrl: `${server.url}/v1`, model: "m" }), wanted, JSON.stringify(listing));
  }
});

t.test("Ollama is asked again once it has loaded the model", async (t) => {
  const listings = ["not loaded", 4096];
  const context = new ContextSize(async () => listings.shift());
  t.same([await context.tokens(), await context.tokens(), await context.tokens()], [Infinity, 4096, 4096]);
});

t.test("overflows are known by their wording, with the size that they state", async (t) => {
  for (const [refusal, size] of [
    [
      "This model's maximum context length is 8192 tokens. However, you requested 9100 tokens (8076 in the messages, 1024 in the completion).",
      8192,
    ],
    ["prompt is too long: 213462 tokens > 200000 maximum", 200_000],
    ["The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1_048_575],
    ["request (9100 tokens) exceeds the available context size (8192 tokens), try increasing it", 8192],
    ["This model's maximum prompt length is 131,072 but the request contains 140,000 tokens.", 131_072],
    ["The number of tokens to keep from the initial prompt is greater than the context length", Infinity],
    ["Input is too long for requested model.", Infinity],
  ]) {
    const context = new ContextSize(async () => undefined);
    context.noteOverflow(refusal, promptOf("Hello"));
    t.same([isOverflow(refusal), await context.tokens()], [true, size], refusal);
  }
  for (const other of [
    "context deadline exceeded",
    "Too many requests",
    "messages.1: image exceeds 5 MB maximum",
  ])
    t.notOk(isOverflow(other), other);
});

t.test("nobody's message can shrink the context of other chats", async (t) => {
  const context = new ContextSize(async () => undefined);
  const planted = "maximum context length is 2048";
  context.noteOverflow(`Cannot process: ${planted}`, promptOf(planted));
  t.notOk(noteAnswer(context, `${"-".repeat(64)} `.repeat(1000), 2048));
  noteAnswer(context, "internationalization ".repeat(2000), 2048);
  t.equal(await context.tokens(), Infinity);
});

t.test("a low count is not always a cut", async (t) => {
  const fresh = () => new ContextSize(async () => undefined);
  t.notOk(noteAnswer(fresh(), "Сегодня хорошая погода, пойдём гулять. ".repeat(1000), 8000), "Russian");
  const caching = fresh();
  noteAnswer(caching, filler(9000), 9000);
  t.notOk(noteAnswer(caching, filler(10_500), 1500), "only the uncached part");
  const restarted = fresh();
  noteAnswer(restarted, filler(10_500), 1500);
  t.equal(await restarted.tokens(), Infinity, "nor does that shrink other chats after a restart");
});
