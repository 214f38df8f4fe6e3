/** Reading one call, or one list of them, in any syntax that chat templates teach. */
import type { ToolCall } from "../../db/history.ts";
import { bracketedAt, isRecord, parseLoosely, QUOTED } from "./loose-json.ts";

export type WrittenCall = Pick<ToolCall, "name" | "arguments">;

/** `length` is how much of the text they took. Arguments that cannot be read are kept as written. */
export interface Reading {
  calls: WrittenCall[];
  length: number;
}

const BEFORE_NAME = String.raw`<function(?:=| name=")|<invoke name="|function<｜tool▁sep｜>|print\(|call:|Action: `;
const AFTER_NAME = String.raw`"?>|\nAction Input:|\[ARGS\]|<｜tool▁sep｜>|<\|tool_call_argument_begin\|>| ?(?:<\|constrain\|>)?(?:json)?<\|message\|>`;
const NAME = new RegExp(
  String.raw`^(?:${BEFORE_NAME})?([\w.-]+)(?::\d+)?(?:${AFTER_NAME})?\s*(?:\x60{3}json\s*)?`,
);
const TAGGED_ARGUMENT =
  /\s*(?:<parameter(?:=| name=")([\w.-]+)[^>]*>|<arg_key>([\w.-]+)<\/arg_key>\s*<arg_value>)\n?([^]*?)\n?(?:<\/(?:parameter|arg_value)>|(?=<parameter=|<\/function>))/gy;
const BROKEN_JSON = /^\[?\s*\{\s*["']name["']:\s*["']([\w.-]+)["'],\s*["'](?:arguments|parameters)["']:\s*/;

function callsInJson(value: unknown): WrittenCall[] | undefined {
  if (Array.isArray(value)) {
    const lists = value.map(callsInJson);
    return lists.every((calls) => calls !== undefined) ? lists.flat() : undefined;
  }
  if (!isRecord(value)) return undefined;
  const inner = value.tool_calls ?? value.tool_call ?? value.function_call ?? value.function;
  if (typeof inner === "object") return callsInJson(inner);
  if (/^final,text$|^files,final,text$/.test(Object.keys(value).sort().join()))
    return [{ name: "send_message", arguments: JSON.stringify(value) }];
  const { name = value.tool ?? value.tool_name ?? value.function ?? value.action } = value;
  const args = value.arguments ?? value.parameters ?? value.args ?? value.input ?? value.action_input;
  // A name among other fields is data, and a name with a description is a tool's definition.
  if (typeof name !== "string" || "description" in value || (!args && Object.keys(value).length > 1))
    return undefined;
  return [{ name, arguments: typeof args === "string" ? args : JSON.stringify(args ?? {}) }];
}

function readJson(text: string): Reading | undefined {
  const json = bracketedAt(text, 0);
  const calls = json && callsInJson(parseLoosely(json));
  if (calls) return { calls, length: json.length };
  const [head, name] = BROKEN_JSON.exec(text) ?? [];
  if (!head || !name) return undefined;
  // Only the outer braces may be missing, but a second call after them could not be found.
  const args = bracketedAt(text, head.length);
  const isLast = args && !text.includes("{", head.length + args.length);
  return { calls: [{ name, arguments: isLast ? args : text.slice(head.length) }], length: text.length };
}

/** `text="Hi", final=True` becomes `"text":"Hi", "final":True`. */
function keywordsToJson(list: string): string {
  const keywords = new RegExp(String.raw`${QUOTED}|"[^]*|\b(\w+)\s*=`, "g");
  return list.replace(keywords, (whole, name?: string) => (name ? `"${name}":` : whole));
}

function readArguments(text: string): { json: string; length: number } | undefined {
  if (/^[{(]/.test(text)) {
    const list = bracketedAt(text, 0);
    if (!list)
      return { json: text.startsWith("(") ? `{${keywordsToJson(text.slice(1))}` : text, length: text.length };
    if (list.startsWith("{")) return { json: list, length: list.length };
    const inner = list.slice(1, -1).trim();
    return { json: inner.startsWith("{") ? inner : `{${keywordsToJson(inner)}}`, length: list.length };
  }
  const tagged = [...text.matchAll(TAGGED_ARGUMENT)];
  const length = tagged.reduce((sum, [whole]) => sum + whole.length, 0);
  const [unclosed, name, start = ""] =
    /^\s*<(?:parameter(?:=| name=")?|arg_key>)(\w*)[^>]*>?(?:\s*<arg_value>)?\n?([^]*)/.exec(
      text.slice(length),
    ) ?? [];
  // JSON that stops at the same place.
  if (unclosed) return { json: JSON.stringify({ [name!]: start }).slice(0, -2), length: text.length };
  if (tagged.length === 0 && !text.startsWith("</")) return undefined;
  const entries = tagged.map(([, parameter, key, value]) => [parameter ?? key, value]);
  return { json: JSON.stringify(Object.fromEntries(entries)), length };
}

function readNamed(text: string): Reading | undefined {
  const [head, name] = NAME.exec(text) ?? [];
  const args = head && readArguments(text.slice(head.length));
  return args
    ? { calls: [{ name: name!, arguments: args.json }], length: head.length + args.length }
    : undefined;
}

/** Python's form: `[recall(query="tea"), forget(id=1)]`. */
function readList(text: string): Reading | undefined {
  const calls: WrittenCall[] = [];
  let length = 1;
  while (text[length] !== "]" && length < text.length) {
    const next = readNamed(text.slice(length));
    if (!next) return undefined;
    calls.push(...next.calls);
    length += next.length;
    length += /^[\s,]*/.exec(text.slice(length))![0].length;
  }
  return { calls, length: length + 1 };
}

/** The calls that `text` begins with. */
export function readCalls(text: string): Reading | undefined {
  if (/^\[\w/.test(text)) return readList(text);
  return /^[{[]/.test(text) ? readJson(text) : readNamed(text);
}
