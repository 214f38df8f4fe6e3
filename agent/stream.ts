import type { ToolCall } from "../db/history.ts";

/** What endpoints really send, which is looser than the SDK's type. */
export interface Chunk {
  choices?: { delta?: Delta | null; finish_reason?: string | null }[] | null;
  usage?: Usage | null;
  x_groq?: { usage?: Usage };
}

interface Delta {
  content?: string | { type?: string; text?: string }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ({ text?: string; summary?: string; data?: string } | null)[] | null;
  tool_calls?: CallDelta[] | null;
}

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null } | null;
  extra_content?: unknown;
}

interface Usage {
  prompt_tokens?: number;
  completion_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number } | null;
  prompt_cache_hit_tokens?: number;
  cache_read_input_tokens?: number;
}

/** A reply while it streams in. */
export interface Draft {
  text: string;
  calls: (ToolCall & { index?: number })[];
  reasoning: { reasoning_content?: string; reasoning_details?: unknown[] };
  finishReason?: string;
  usage?: Usage;
  /** Characters received. */
  length: number;
}

export function emptyDraft(): Draft {
  return { text: "", calls: [], reasoning: {}, length: 0 };
}

const asText = (value: unknown) => (typeof value === "string" ? value : "");

/** Gemini leaves the index out or repeats it, so an id that is new starts a new call. */
function callFor(draft: Draft, { index, id, function: named }: CallDelta): Draft["calls"][number] {
  const byIndex =
    typeof index === "number" ? draft.calls.findLast((call) => call.index === index) : undefined;
  const byId = id ? draft.calls.findLast((call) => call.id === id) : undefined;
  const found = typeof index === "number" ? byIndex : (byId ?? draft.calls.at(-1));
  const isNew = found?.name && named?.name && (id ? found.id && found.id !== id : typeof index !== "number");
  if (found && !isNew) return found;
  const call = { index: index ?? undefined, id: "", name: "", arguments: "" };
  draft.calls.push(call);
  return call;
}

export function absorb(draft: Draft, chunk: Chunk | null, onCall?: (call: ToolCall) => void): void {
  if (!chunk) return;
  draft.usage = chunk.usage ?? chunk.x_groq?.usage ?? draft.usage;
  const choice = chunk.choices?.[0];
  draft.finishReason = asText(choice?.finish_reason) || draft.finishReason;
  const { content, refusal, reasoning_content, reasoning_details, tool_calls } = choice?.delta ?? {};

  const text = Array.isArray(content) ? content.map((part) => asText(part?.text)).join("") : asText(content);
  draft.text += text + asText(refusal);
  draft.length += text.length + asText(refusal).length + asText(reasoning_content).length;
  if (typeof reasoning_content === "string") {
    draft.reasoning.reasoning_content = (draft.reasoning.reasoning_content ?? "") + reasoning_content;
  }
  if (Array.isArray(reasoning_details) && reasoning_details.length > 0) {
    for (const detail of reasoning_details) {
      (draft.reasoning.reasoning_details ??= []).push(detail);
      // Not the whole of it, since each token may come in a wrapper of its own.
      draft.length += asText(detail?.text ?? detail?.summary ?? detail?.data).length || 1;
    }
  }
  for (const delta of Array.isArray(tool_calls) ? tool_calls : []) {
    if (!delta) continue;
    const call = callFor(draft, delta);
    const args = delta.function?.arguments ?? "";
    const piece = typeof args === "string" ? args : JSON.stringify(args);
    // Postgres would not store such characters, and two ids could then become one.
    call.id ||= asText(delta.id).replace(/[^ -~]/g, "");
    if (!call.name) draft.length += (call.name = asText(delta.function?.name)).length || 1;
    call.arguments += piece;
    draft.length += piece.length;
    if (delta.extra_content) call.extra = delta.extra_content;
    if (call.name) onCall?.(call);
  }
}
