/** Making a finished stream into what the model meant by it. */
import { randomUUID } from "node:crypto";
import { Allow, parse } from "partial-json";
import type { AssistantItem, ToolCall } from "../../db/history.ts";
import { parseArguments, portableId } from "../request.ts";
import type { Draft } from "../stream.ts";
import { isRecord, parseLoosely } from "./loose-json.ts";
import { afterReasoning, hasRequestMarkers, withoutStrayTags } from "./stray-tags.ts";
import { takeTextCalls } from "./text-calls.ts";

const CUT_OFF =
  /length|max_(output_)?tokens|context_window|content_filter|safety|recitation|insufficient|abort/i;

export const isCutOff = ({ finishReason = "" }: Draft): boolean => CUT_OFF.test(finishReason);

/** Models add a namespace, a capital or one of their template's tokens to a tool's name. */
function toolCalled(name: string, tools: string[]): string | undefined {
  if (tools.includes(name)) return name;
  const plain = (text: string) => text.toLowerCase().replace(/[^a-z\d]/g, "");
  const meant = plain(name.split("<")[0]!.replace(/^(functions?|tools?|default_api)\./, ""));
  const matches = tools.filter((tool) => plain(tool) === meant);
  return matches.length === 1 ? matches[0] : undefined;
}

/** Left as they are where they cannot be read, so that the model gets an error. */
function mendArguments(written: string): string {
  if (parseArguments(written)) return written;
  const value = parseLoosely(written);
  const args = typeof value === "string" ? parseLoosely(value) : value;
  return isRecord(args) ? JSON.stringify(args) : written;
}

/** A message under another key than `text` is still the message. */
function withText(call: ToolCall): ToolCall {
  const args =
    call.name === "send_message" && !call.arguments.includes('"text"') && parseArguments(call.arguments);
  if (!args) return call;
  const { message, content, ...rest } = args;
  const text = message ?? content;
  return text === undefined ? call : { ...call, arguments: JSON.stringify({ text, ...rest }) };
}

/** The arguments that send what there is of a message that stops in mid-text. */
function salvageMessage({ name, arguments: written }: ToolCall): string | undefined {
  if (name !== "send_message" || parseArguments(written)) return undefined;
  try {
    const { text } = parse(written) as { text?: unknown };
    const isTextWhole = "text" in (parse(written, Allow.OBJ) as object);
    if (typeof text !== "string" || !text.trim() || isTextWhole) return undefined;
    return JSON.stringify({ text: `${text.trimEnd()}…`, final: true });
  } catch {
    return undefined;
  }
}

/** Gives each call an id of its own. */
function withIds(calls: (Omit<ToolCall, "id"> & { id?: string })[]): ToolCall[] {
  const seen = new Set<string>();
  return calls.map(({ id: given, name, arguments: args, extra }) => {
    const id = given && !seen.has(given) ? given : portableId(randomUUID());
    seen.add(id);
    return { id, name, arguments: args, extra };
  });
}

/** `tools` are the names that the request offered. */
export function readReply(
  draft: Draft,
  tools: string[],
): Pick<AssistantItem, "text" | "calls" | "cut" | "marked"> {
  const written = afterReasoning(draft.text).trim();
  const parted =
    tools.length > 0
      ? takeTextCalls(written, (name) => !!toolCalled(name, tools))
      : { prose: written, calls: [] };
  const text = withoutStrayTags(parted.prose);
  // Some servers parse a call and leave its text in the reply too.
  const parsed = draft.calls.filter((call) => call.name);
  const calls = withIds(parsed.length > 0 ? parsed : parted.calls)
    .map((call) => ({
      ...call,
      name: toolCalled(call.name, tools) ?? call.name,
      arguments: mendArguments(call.arguments.trim() || "{}"),
    }))
    .map(withText);

  const reply = { text, calls, ...(hasRequestMarkers(parted.prose) && ({ marked: true } as const)) };
  if (!isCutOff(draft)) return reply;
  const last = calls.at(-1);
  if (!last) return text ? { ...reply, text: `${text}…`, cut: true } : reply;
  const salvaged = salvageMessage(last);
  return salvaged ? { ...reply, calls: calls.with(-1, { ...last, arguments: salvaged }), cut: true } : reply;
}
