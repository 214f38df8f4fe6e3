import { hash } from "node:crypto";
import type { AssistantItem, Item } from "../db/history.ts";
import type { Quirk } from "./dialects.ts";
import type { Tool } from "./tool.ts";

/** A request, before it is put into any endpoint's dialect. */
export interface Prompt {
  system: string;
  tools: Tool[];
  /** Every call is followed by its result. */
  items: Item[];
  /** Data URLs by workspace path. A picture that is not here is left out. */
  pictures?: Map<string, string>;
}

type Part = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };
type Message = { role: string; content: string | Part[] | null; [field: string]: unknown };

const FOREIGN_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };

/** Nine letters and digits, the one form that every endpoint takes. */
export function portableId(seed: string): string {
  return hash("sha1", seed).slice(0, 9);
}

/** A call's arguments, or undefined where the model wrote anything but a JSON object. */
export function parseArguments(text: string): Record<string, unknown> | undefined {
  try {
    return text.trimStart().startsWith("{") ? (JSON.parse(text) as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** The messages of a request to `source`, in a form that an endpoint with these quirks accepts. */
export function toMessages(prompt: Prompt, source: string, quirks: Set<Quirk>): Message[] {
  const messages: Message[] = [{ role: "system", content: prompt.system }];
  const usedIds = new Set<string>();
  const wireIds = new Map<string, string>();
  let toolPictures: string[] = [];

  function addUser(text: string, paths: string[] = []): void {
    const urls = paths.flatMap((path) => prompt.pictures?.get(path) ?? []);
    const blind = urls.length > 0 && quirks.has("noVision");
    const parts: Part[] = [{ type: "text", text: blind ? `${text}\n[You cannot see the pictures.]` : text }];
    if (!blind) parts.push(...urls.map((url): Part => ({ type: "image_url", image_url: { url } })));

    if (messages.at(-1)?.role === "tool" && quirks.has("assistantAfterTool")) {
      messages.push({ role: "assistant", content: "OK" });
    }
    // Some chat templates insist that roles alternate.
    const earlier = messages.at(-1)?.role === "user" ? messages.pop()?.content : undefined;
    if (earlier)
      parts.unshift(...(typeof earlier === "string" ? [{ type: "text" as const, text: earlier }] : earlier));
    const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
    messages.push({ role: "user", content: texts.length === parts.length ? texts.join("\n\n") : parts });
  }

  // Tool messages cannot hold pictures, so those follow the step's last result.
  function addToolPictures(): void {
    const paths = toolPictures.filter((path) => prompt.pictures?.has(path));
    if (paths.length > 0) addUser("[The pictures from the tool results above.]", paths);
    toolPictures = [];
  }

  function addAssistant(item: AssistantItem): void {
    const own = item.source === source;
    const message: Message = { role: "assistant", content: item.text || null };
    if (quirks.has("reasoningRequired") && item.calls.length > 0) message.reasoning_content = "";
    for (const [field, value] of Object.entries((own && item.reasoning) || {})) {
      if (!quirks.has(`omit:${field}`)) message[field] = value;
    }
    const calls = item.calls.map((call, index) => {
      const id = own && !usedIds.has(call.id) ? call.id : portableId(`${usedIds.size}:${call.id}`);
      usedIds.add(id);
      wireIds.set(call.id, id);
      const signature = quirks.has("signatureRequired") && index === 0 ? FOREIGN_SIGNATURE : undefined;
      return {
        id,
        type: "function",
        function: {
          // A model can name a tool that does not exist, in a form that no endpoint takes back.
          name: call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unknown",
          arguments: parseArguments(call.arguments) ? call.arguments : "{}",
        },
        extra_content: quirks.has("omit:extra_content") ? undefined : (own && call.extra) || signature,
      };
    });
    messages.push(calls.length > 0 ? { ...message, tool_calls: calls } : message);
  }

  for (const item of prompt.items) {
    if (item.role === "tool") {
      messages.push({ role: "tool", tool_call_id: wireIds.get(item.callId), content: item.text });
      toolPictures.push(...(item.pictures ?? []));
      continue;
    }
    addToolPictures();
    if (item.role === "user") addUser(item.text, item.pictures);
    else addAssistant(item);
  }
  addToolPictures();
  return messages;
}

export function toFunction({ name, description, parameters }: Tool): object {
  return { type: "function", function: { name, description, parameters } };
}

/** The words of a request, without its schemas and reasoning. */
export function textOf({ system, tools, items }: Prompt): string {
  const calls = items.flatMap((item) => (item.role === "assistant" ? item.calls : []));
  return [
    system,
    ...tools.map(({ description }) => description),
    ...items.map(({ text }) => text),
    ...calls.map((call) => call.arguments),
  ].join(" ");
}
