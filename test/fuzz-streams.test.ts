import * as fc from "fast-check";
import t from "tap";
import { readReply } from "../agent/reply/index.ts";
import { absorb, emptyDraft } from "../agent/stream.ts";
import { damage, damaged, holds, json, sample, text } from "./support/fuzz.ts";
import { say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";

const chunkOf = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const callChunk = (fields) => chunkOf({ tool_calls: [fields] });

function read(chunks) {
  const draft = emptyDraft();
  for (const chunk of chunks) absorb(draft, chunk);
  return draft;
}

const STREAM = [
  chunkOf({
    role: "assistant",
    content: "Well",
    reasoning_content: "Hm",
    reasoning_details: [{ text: "Hm" }],
  }),
  callChunk({
    index: 0,
    id: "a",
    function: { name: "recall", arguments: '{"query":' },
    extra_content: { a: "b" },
  }),
  callChunk({ index: 0, function: { arguments: '"tea"}' } }),
  callChunk({ index: 1, id: "b", function: { name: "send_message", arguments: '{"text":"Wait"}' } }),
  { ...chunkOf({}, "tool_calls"), usage: { prompt_tokens: 1, completion_tokens: 1 } },
];

t.test("calls come out whole, however they are cut up and numbered", async (t) => {
  const calls = fc.array(fc.array(text, { minLength: 1, maxLength: 6 }), { maxLength: 5 });
  const numbering = fc.constantFrom(
    (index) => index,
    () => 0,
    () => undefined,
    () => null,
  );
  const property = fc.property(calls, numbering, fc.boolean(), (all, numberOf, repeatsId) => {
    const chunks = all.flatMap((pieces, index) =>
      pieces.map((piece, at) =>
        callChunk({
          index: numberOf(index),
          id: at === 0 || repeatsId ? `id${index}` : null,
          function: { name: at === 0 ? `tool${index}` : "", arguments: piece },
        }),
      ),
    );
    const wanted = all.map((pieces, index) => [`id${index}`, `tool${index}`, pieces.join("").trim() || "{}"]);
    return (
      JSON.stringify(
        readReply(read(chunks), []).calls.map((call) => [call.id, call.name, call.arguments]),
      ) === JSON.stringify(wanted)
    );
  });
  await holds(t, property, 500);
});

t.test("a damaged stream still gives text, and calls with ids of their own", async (t) => {
  const property = fc.property(damage, (changes) => {
    const { text: prose, calls } = readReply(read(damaged(STREAM, changes)), ["recall", "send_message"]);
    const texts = [prose, ...calls.flatMap((call) => [call.id, call.name, call.arguments])];
    return (
      texts.every((part) => typeof part === "string") &&
      new Set(calls.map(({ id }) => id)).size === calls.length
    );
  });
  await holds(t, property, 3000);
});

t.test("all that a reply piles up counts towards its limit", async (t) => {
  const long = "x".repeat(1000);
  for (const chunk of [
    chunkOf({ refusal: long }),
    chunkOf({ reasoning_details: [{ text: long }] }),
    chunkOf({ reasoning_details: Array.from({ length: 200_000 }, () => 0) }),
    callChunk({ function: { name: long } }),
    chunkOf({ tool_calls: Array.from({ length: 1000 }, (_, index) => ({ index })) }),
  ])
    t.ok(read([chunk]).length >= 1000, JSON.stringify(chunk).slice(0, 80));
});

t.test("no stream breaks its own turn or the next", async (t) => {
  const skye = await startSkye(t);
  const extras = json.map((junk) => [
    chunkOf({ reasoning_details: [junk] }),
    callChunk({ id: "a", function: { name: "recall", arguments: junk }, extra_content: junk }),
    STREAM.at(-1),
  ]);
  const names = fc
    .tuple(text, text)
    .map(([one, other]) => [
      callChunk({ index: 0, id: `a${one.slice(0, 1)}`, function: { name: one } }),
      callChunk({ index: 1, id: `a${other.slice(0, 1)}`, function: { name: other } }),
      STREAM.at(-1),
    ]);
  const streams = await sample(
    fc.oneof(
      damage.map((changes) => damaged(STREAM, changes)),
      extras,
      names,
    ),
    150,
  );
  skye.model.fallback = say("Heard");
  const endings = streams.map(async (chunks, index) => {
    const ann = skye.person();
    let tries = 0;
    function stream({ write, response }) {
      for (const chunk of chunks) write(chunk ?? null);
      response.end("data: [DONE]\n\n");
    }
    skye.model.on(`Stream ${index}.`, () => (tries++ === 0 ? { stream } : say("Heard")));
    await ann.send(`Stream ${index}.`);
    return ann;
  });
  const people = await Promise.all(endings);
  await skye.settled();
  await Promise.all(people.map((ann) => ann.send("And now?")));
  await skye.settled();
  t.notOk(skye.process.output.includes("job failed"));
  t.same(await skye.sql("select distinct outcome from jobs"), [{ outcome: "answered" }]);
  t.same(new Set(people.map((ann) => ann.received().at(-1).text)), new Set(["Heard"]));
});
