/** Finding the calls that a model wrote as text, because its server did not parse them. */
import { announcesWork } from "../prose.ts";
import { readCalls, type Reading, type WrittenCall } from "./call-syntax.ts";
import { CODE, JSON_VALUE } from "./stray-tags.ts";

export interface Parted {
  prose: string;
  calls: WrittenCall[];
}

type IsTool = (name: string) => boolean;

const OPENERS = [
  String.raw`<(?:\w+:)?(?:tool_?calls?|TOOLCALL|function_calls?|start_function_call)>|<\|tool_call>|<tools>(?=\s*\{\s*"name")`,
  String.raw`<\|(?:tool_calls?(?:_start|_begin|_section_begin)?|python_tag)\|>`,
  String.raw`<｜tool▁calls?▁begin｜>`,
  String.raw`\[TOOL_(?:CALLS|REQUEST)\]`,
  String.raw`(?:<\|start\|>assistant)?<\|channel\|>commentary to=`,
  String.raw`functools(?=\[)`,
  "```tool_(?:calls?|code)",
].join("|");
const CLOSERS = [
  String.raw`</(?:\w+:)?(?:tool_?calls?|TOOLCALL|function(?:_calls?)?|invoke|tools)>|<tool_call\|>|<end_function_call>`,
  String.raw`<\|(?:/tool_calls?|tool_calls?(?:_section)?_end|eom_id|call)\|>`,
  String.raw`<｜tool▁calls?▁end｜>`,
  String.raw`\[END_TOOL_REQUEST\]`,
  "```(?!\\w)",
].join("|");

const MARKED = new RegExp(
  String.raw`(?<marker>(?:(?:${OPENERS})\s*)+(?:\x60{3}json\s*)?|(?=<function[= ]|<invoke ))|${CODE}|${JSON_VALUE}`,
  "g",
);
const BARE = new RegExp(String.raw`${CODE}|(?<start>^(?:[{[]|[\w.]+[({]|Action: )|(?<=[.!] )\{)`, "gm");
const TRAILER = new RegExp(String.raw`^(?:[\s;,)]|${CLOSERS})*`);
const FENCE = /```(?:json|xml)?\s([^]*)```$/;
const NAMED_ARGUMENTS = /^\{\s*(\}|["']?\w+["']?\s*:)/;
/** Each try may read to the end of the text, so their number is bounded. */
const MAX_TRIES = 64;

/** Calls one after another, with their closing tags. Only a marked one may name a tool that does not exist. */
function readRun(text: string, isTool: IsTool, isMarked: boolean): Reading | undefined {
  const calls: WrittenCall[] = [];
  let length = 0;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const next = readCalls(text.slice(length));
    if (!next) break;
    const namesTools = next.calls.length > 0 && next.calls.every(({ name }) => isTool(name));
    if (!namesTools && !(isMarked && length === 0)) break;
    // Without a marker, `read_file("a.csv")` is a line of code.
    if (!isMarked && next.calls.some((call) => !NAMED_ARGUMENTS.test(call.arguments))) break;
    calls.push(...next.calls);
    length += next.length;
    length += TRAILER.exec(text.slice(length))![0].length;
  }
  return length > 0 ? { calls, length } : undefined;
}

/** Calls after a template's marker, anywhere but in code. */
function takeMarked(text: string, isTool: IsTool): Parted {
  const pieces: string[] = [];
  const calls: WrittenCall[] = [];
  let done = 0;
  const markers = text
    .matchAll(MARKED)
    .filter(({ groups, index }) => groups?.marker !== undefined && index >= done);
  for (const { 0: marker, index } of markers.take(MAX_TRIES)) {
    const rest = text.slice(index + marker.length);
    const run = readRun(rest, isTool, true);
    // A marker before ordinary words is being talked about.
    if (!run && !/^([{[]|$)/.test(rest)) continue;
    pieces.push(text.slice(done, index).trim());
    calls.push(...(run?.calls ?? [{ name: "unknown", arguments: rest }]));
    done = index + marker.length + (run ?? rest).length;
  }
  return { prose: [...pieces, text.slice(done)].filter(Boolean).join("\n\n"), calls };
}

const isPlan = (leadIn: string) =>
  announcesWork(leadIn) && !/show|example|like this|would|пример|покаж/i.test(leadIn);

/** Calls with no marker, at the start or the end of the text. After "It looks like this:" they are an example. */
function takeBare(text: string, isTool: IsTool): Parted | undefined {
  const starts = text.matchAll(BARE);
  for (const { index } of starts.filter(({ groups }) => groups?.start).take(MAX_TRIES)) {
    const run = readRun(text.slice(index), isTool, false);
    if (!run) continue;
    const end = index + run.length;
    const leadIn = text
      .slice(0, index)
      .replace(/^Thought: .*/, "")
      .trim();
    if (end >= text.length)
      return leadIn.endsWith(":") && !isPlan(leadIn) ? undefined : { prose: leadIn, calls: run.calls };
    if (index === 0 && text[end - 1] === "\n") return { prose: text.slice(end), calls: run.calls };
  }
  return undefined;
}

/** A code block is an example, unless it is the whole reply or follows "I'll set that up:". */
function takeFenced(text: string, isTool: IsTool): Parted | undefined {
  const fence = text.endsWith("```") && FENCE.exec(text);
  if (!fence) return undefined;
  const leadIn = text.slice(0, fence.index).trim();
  if (leadIn && !isPlan(leadIn)) return undefined;
  const code = fence[1]!.trim();
  const inner = takeBare(code, isTool) ?? takeMarked(code, isTool);
  return inner.calls.length > 0 && !inner.prose ? { prose: leadIn, calls: inner.calls } : undefined;
}

/** Puts Gemma's quotation marks and DeepSeek's tag prefix into the usual form. */
function inUsualForm(text: string): string {
  if (!/<\|tool_call>|<start_function_call>|<｜DSML｜/.test(text)) return text;
  return text
    .replaceAll("｜DSML｜", "")
    .replace(/(<\|"\|>|<escape>)([^]*?)\1/g, (_, _mark, value: string) => JSON.stringify(value));
}

export function takeTextCalls(text: string, isTool: IsTool): Parted {
  const usual = inUsualForm(text);
  const marked = takeMarked(usual, isTool);
  if (marked.prose !== usual) return marked;
  return takeFenced(text, isTool) ?? takeBare(text, isTool) ?? { prose: text, calls: [] };
}
