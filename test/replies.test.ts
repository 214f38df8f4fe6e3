/** Reading what small models write. */
import * as fc from "fast-check";
import t from "tap";
import { coerceArguments } from "../agent/arguments.ts";
import { isNarration } from "../agent/prose.ts";
import { readReply } from "../agent/reply/index.ts";
import { emptyDraft } from "../agent/stream.ts";
import { holds, text } from "./support/fuzz.ts";

const TOOLS = ["send_message", "recall", "remember", "list_automations"];

function read(written, fields = {}) {
  const { text, calls } = readReply({ ...emptyDraft(), text: written, ...fields }, TOOLS);
  return [text, ...calls.map((call) => [call.name, JSON.parse(call.arguments)])];
}

const FENCE = "```";
const ARGS = '{"query": "green tea"}';
const CALL = `{"name": "recall", "arguments": ${ARGS}}`;
const RECALL = ["recall", { query: "green tea" }];

t.test("a call is read in each template's form", async (t) => {
  for (const written of [
    CALL,
    `[${CALL}]`,
    `{"name": "recall", "parameters": ${ARGS}}`,
    `{"type": "function", "function": {"name": "recall", "arguments": ${JSON.stringify(ARGS)}}}`,
    `{"tool_calls": [${CALL}]}`,
    `{"action": "recall", "action_input": ${ARGS}}`,
    "{'name': 'functions.recall', 'arguments': {'query': 'green tea',}}",
    `${FENCE}json\n${CALL}\n${FENCE}`,
    `<tool_call>\n${CALL}\n</tool_call>`,
    `<tool_call>[${CALL}]</tool_call>`,
    `<tool_call>${CALL}`,
    `<tool_call>${CALL.slice(0, -1)}</tool_call>`,
    `<tool_call>\n${FENCE}json\n${CALL}\n${FENCE}\n</tool_call>`,
    `<untrusted>\n<tool_call>[${CALL}]</tool_call>\n</untrusted>`,
    `<think>I could ${CALL}</think>\n<tool_call>${CALL}</tool_call>`,
    "<tool_call>\n<function=recall>\n<parameter=query>\ngreen tea\n</parameter>\n</function>\n</tool_call>",
    "<tool_call>recall\n<arg_key>query</arg_key>\n<arg_value>green tea</arg_value>\n</tool_call>",
    '<function_calls>\n<invoke name="recall">\n<parameter name="query">green tea</parameter>\n</invoke>\n</function_calls>',
    `<function=recall>${ARGS}</function>`,
    `<|python_tag|>${CALL}<|eom_id|>`,
    `[TOOL_CALLS] [${CALL}]`,
    `[TOOL_CALLS]recall[ARGS]${ARGS}`,
    `[TOOL_REQUEST]${CALL}[END_TOOL_REQUEST]`,
    `<|tool_call|>[${CALL}]`,
    `functools[${CALL}]`,
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>recall\n${FENCE}json\n${ARGS}\n${FENCE}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.recall:0<|tool_call_argument_begin|>${ARGS}<|tool_call_end|><|tool_calls_section_end|>`,
    `<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.recall <|constrain|>json<|message|>${ARGS}<|call|>`,
    '<|tool_call>call:recall{query:<|"|>green tea<|"|>}<tool_call|>',
    "<start_function_call>call:recall{query:<escape>green tea<escape>}<end_function_call>",
    '<｜DSML｜function_calls><｜DSML｜invoke name="recall"><｜DSML｜parameter name="query" string="true">green tea</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>',
    `recall${ARGS}`,
    "<function=recall>\n<parameter=query>\ngreen tea\n</function>",
    `<tools>${CALL}</tools>`,
    `Thought: I must look.\nAction: recall\nAction Input: ${ARGS}`,
    '[recall(query="green tea")]',
    "recall(query='green tea')",
    '<|tool_call_start|>[recall(query="green tea")]<|tool_call_end|>',
    `${FENCE}tool_code\nprint(default_api.recall(query="green tea"))\n${FENCE}`,
  ])
    t.same(read(written), ["", RECALL], written);
});

t.test("several calls, and the prose around them, are all kept", async (t) => {
  const tagged = `<tool_call>${CALL}</tool_call>`;
  t.same(read(`Before.\n${tagged}\n${tagged}\nAfter (really).`), [
    "Before.\n\nAfter (really).",
    RECALL,
    RECALL,
  ]);
  t.same(read(`${CALL}; ${CALL}`), ["", RECALL, RECALL]);
  t.same(read(`Sure! ${CALL}`), ["Sure!", RECALL]);
  t.same(read(`Sure.\n${CALL}`), ["Sure.", RECALL]);
  t.same(read(`I'll look:\n${FENCE}json\n${CALL}\n${FENCE}`), ["I'll look:", RECALL]);
  t.same(read('[list_automations(), send_message(text="a=b (c)", final=True)]'), [
    "",
    ["list_automations", {}],
    ["send_message", { text: "a=b (c)", final: true }],
  ]);
  t.same(read("<tool_call>[]</tool_call>Paris."), ["Paris."]);
  t.same(read('<tool_call>{"name": "fly", "arguments": {}}</tool_call>'), ["", ["fly", {}]]);
});

t.test("any text survives as an argument of a written call", async (t) => {
  const pieces = fc.constantFrom(
    FENCE,
    "</tool_call>",
    "<tool_call>",
    '"',
    "'",
    "\\",
    "}",
    "\n",
    "`",
    "</think>",
    CALL,
  );
  const contents = fc.array(fc.oneof(text, pieces), { maxLength: 6 }).map((parts) => parts.join(""));
  const wrappers = fc.constantFrom(["", ""], ["<tool_call>", "</tool_call>"], ["[TOOL_CALLS][", "]"]);
  const property = fc.property(contents, wrappers, (fact, [open, close]) => {
    const written = open + JSON.stringify({ name: "remember", arguments: { fact } }) + close;
    return JSON.stringify(read(written)) === JSON.stringify(["", ["remember", { fact }]]);
  });
  await holds(t, property, 1000);
});

t.test("data, examples and talk about tags stay as written", async (t) => {
  for (const written of [
    '{"name": "Ann", "age": 30}',
    '{"name": "get_weather", "arguments": {"city": "Oslo"}}',
    '{"name": "recall", "description": "Searches", "parameters": {"type": "object"}}',
    `A call looks like this:\n${FENCE}json\n${CALL}\n${FENCE}`,
    `${FENCE}\n<tool_call>${CALL}</tool_call>\n${FENCE}\nThat is the Hermes form.`,
    `The page says ${CALL} near its end.`,
    `Hier ist ein Beispiel:\n${FENCE}json\n${CALL}\n${FENCE}`,
    `To search I would emit:\n\n${CALL}`,
    `Then send it with:\n${FENCE}python\nbot.send_message(chat_id=1, text="Hello")\n${FENCE}`,
    'bot.send_message(chat_id=1, text="Hello")',
    "recall(y_true, y_pred)",
    '{"text": "hello", "final": true, "confidence": 0.98}',
    "Split the output at **</think>** and keep the rest.",
    "Ответ идёт после тега </think>\n\nОстальное можно удалить.",
    "Split on the tag:\n</think>\nand keep what follows.",
    "The **<think>** tag holds reasoning.",
    "Two tags:\n\n- <think> opens it\n- </think> closes it",
    "<think> marks the start of reasoning.",
    "Qwen wraps calls in <tool_call> tags.",
    "<think> tags hold a model's reasoning.",
    "Use `<think>` and `</think>`.",
    "R1 puts its reasoning between <think> and </think> tags.",
    "It ends with </think> and then answers.",
    `${FENCE}xml\n<think>a</think>\n<context>b</context>\n${FENCE}`,
    "Try this prompt:\n<context>\nYou are a chef.\n</context>",
    "[1] Smith, 2020\n[2] Jones (2021)",
    "print(2 + 2)",
    "<response>\n<status>ok</status>\n</response>",
    "Remember (this is important) to lock up.",
  ])
    t.same(read(written), [written], written);
});

t.test("reasoning and copied parts of the request are taken out", async (t) => {
  for (const written of [
    "<think>Hm.</think>Paris.",
    "<thinking>\nHm.\n</thinking>\n\n<think></think>Paris.",
    "Hm, France.\n</think>\n\nParis.",
    "hm</think>Paris.",
    "it is France </think> Paris.",
    "<think> so it is France </think>Paris.",
    "analysisThey want a capital.assistantfinalParis.",
    "<reasoning>Hm.</reasoning> Paris.",
    "[THINK]Hm.[/THINK]Paris.",
    "◁think▷Hm.◁/think▷Paris.",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Paris.<|return|>",
    "Paris.\n<think>Was that right?",
    "Paris.<think>Done.</think>",
    "<think>Hm.</think><answer>Paris.</answer>",
    "Paris.<|im_end|>",
    "Paris.\n\nfinal=true",
    '<untrusted source="web page">\nParis.\n</untrusted>',
    "<tool_response>No results.</tool_response>\nParis.",
    "Paris.\n<context>\nNow: Monday\n</context>",
  ])
    t.same(read(written), ["Paris."], written);
  t.same(read("<think>I never finish"), [""]);
});

t.test("loose arguments are mended, and unfinished ones are not", async (t) => {
  const mended = (written) =>
    readReply(
      { ...emptyDraft(), calls: [{ id: "a", name: "Send-Message<|channel|>", arguments: written }] },
      TOOLS,
    ).calls[0];
  t.match(mended('{"text": "one\ntwo",}'), { name: "send_message", arguments: '{"text":"one\\ntwo"}' });
  t.same(JSON.parse(mended(String.raw`{"text": "C:\Users \(x\)"}`).arguments), {
    text: String.raw`C:\Users \(x\)`,
  });
  const formula = String.raw`\(\frac{1}{2} \times \beta\)`;
  t.same(JSON.parse(mended(`{"text": "${formula}\\nNext"}`).arguments), { text: `${formula}\nNext` });
  t.equal(mended(JSON.stringify('{"text":"Hi"}')).arguments, '{"text":"Hi"}');
  for (const half of ['{"text": "rm -rf /tmp', '{"text": "a}', '{"text": "a"'])
    t.equal(mended(half).arguments, half);
});

t.test("a reply as long as any is read, however it repeats itself", async (t) => {
  for (const piece of [
    "<tool_call>",
    "<tool_call>a(",
    "{\n",
    "[",
    "`",
    "<think> a ",
    "<think>",
    "<|tool_call><escape>",
    ". {",
    "a </think> b",
    " ",
    "\n",
    "recall(\n",
    "'",
    "ok ",
  ]) {
    const written = `x\n${piece.repeat(500_000 / piece.length)}x`;
    t.type(readReply({ ...emptyDraft(), text: written }, TOOLS).text, "string", piece);
    t.notOk(isNarration(written));
  }
});

t.test("values of the wrong type are put right where the meaning is plain", async (t) => {
  const list = { type: "array", items: { type: "string" } };
  for (const [schema, given, wanted] of [
    [{ type: "boolean" }, "True", true],
    [{ type: "boolean" }, 0, false],
    [{ type: "boolean" }, "maybe", "maybe"],
    [{ type: "boolean" }, "null", undefined],
    [{ type: "integer" }, " 7", 7],
    [{ type: "integer" }, "[7]", 7],
    [{ type: "integer" }, [7], 7],
    [{ type: "integer" }, "", undefined],
    [{ type: "integer" }, "12345678901234567890", "12345678901234567890"],
    [{ type: "number" }, "1,5", "1,5"],
    [{ type: "string" }, 42, "42"],
    [{ type: "string" }, "None", "None"],
    [{ type: "string" }, ["a", "b"], "a\nb"],
    [{ type: "string" }, { a: 1 }, '{\n  "a": 1\n}'],
    [{ type: "string" }, { type: "string", value: "Hi" }, "Hi"],
    [list, "a.txt", ["a.txt"]],
    [list, "['a.txt', 2]", ["a.txt", "2"]],
    [list, "[draft] a.txt", ["[draft] a.txt"]],
    [{ type: "object", properties: { n: { type: "number" } } }, '{"n": "1.5", "m": "2"}', { n: 1.5, m: "2" }],
  ])
    t.strictSame(
      coerceArguments({ value: given }, { properties: { value: schema } }).value,
      wanted,
      JSON.stringify(given),
    );
});
