import { setTimeout as sleep } from "node:timers/promises";
import type OpenAI from "openai";
import type { Logger } from "pino";
import type { AssistantItem, ToolCall } from "../db/history.ts";
import { ContextSize, isRound } from "./context-size.ts";
import { knownQuirks, lessonsFrom, type Quirk } from "./dialects.ts";
import { clientFor, type Endpoint } from "./endpoint.ts";
import { listedSize } from "./listed-size.ts";
import { classify, ModelError } from "./model-error.ts";
import { isCutOff, readReply } from "./reply/index.ts";
import { portableId, toFunction, toMessages, type Prompt } from "./request.ts";
import { absorb, emptyDraft, type Chunk, type Draft } from "./stream.ts";
import { estimateTokens } from "./text.ts";
import { leanFetch } from "./transport.ts";

export interface ModelSettings {
  main: Endpoint;
  fallback?: Endpoint;
  /** Every model of the main endpoint that people may pick, the default first. */
  choices: string[];
  /** Merged into requests to the main endpoint. */
  options: Record<string, unknown>;
  idleMs: number;
}

export interface Ask {
  prompt: Prompt;
  /** Ignored unless it is among the operator's choices. */
  model?: string | null;
  /** Anonymous keys, for the provider's abuse checks and its cache. */
  userKey?: string;
  cacheKey?: string;
  /** Whether a reply with no text and no calls counts as one. */
  allowEmpty?: boolean;
  signal: AbortSignal;
  /** Called whenever a call grows. */
  onCall?: (call: ToolCall) => void;
  /** Called with the tokens of a try that the provider bills though it gives no reply. */
  onCutShort?: (tokens: number) => void;
}

export interface Reply {
  item: AssistantItem;
  tokens: { input: number; cached: number; output: number };
  /** Set where the request met the end of the context and was not refused: the size that this shows. */
  fullAt?: number;
}

export interface Model {
  /** Retries, then turns to the fallback model, then throws a `ModelError`. */
  ask(ask: Ask): Promise<Reply>;
  contextOf(model: Ask["model"]): ContextSize;
}

/** One request that the endpoint answered, as it went over the wire. */
export interface Call {
  body: Record<string, unknown>;
  draft: Draft;
  tokens: Reply["tokens"];
}

export interface ModelEvents {
  onCall?(this: void, call: Call): void;
  onFailure?(this: void, error: ModelError): void;
}

interface Target {
  client: OpenAI;
  model: string;
  source: string;
  options: Record<string, unknown>;
  quirks: Set<Quirk>;
  context: ContextSize;
}

const BACKOFF_MS = [300, 1500];
const MAX_RETRY_AFTER_MS = 30_000;
const MAX_REPLY_LENGTH = 1_000_000;

function targetFor(endpoint: Endpoint, options: Record<string, unknown>): Target {
  const { baseUrl, model } = endpoint;
  const source = portableId(`${baseUrl} ${model}`);
  return {
    client: clientFor(endpoint, leanFetch),
    model,
    source,
    options,
    quirks: knownQuirks(baseUrl, model),
    context: new ContextSize(() => listedSize(endpoint)),
  };
}

function bodyFor({ model, source, options, quirks }: Target, ask: Ask): Record<string, unknown> {
  const { tools } = ask.prompt;
  const fields = Object.entries({
    model,
    stream: true,
    stream_options: { include_usage: true },
    prompt_cache_key: ask.cacheKey,
    reasoning_effort: quirks.has("toolsNeedNoReasoning") ? "none" : undefined,
    ...options,
    // In the order of how seldom they change.
    tools: tools.length > 0 ? tools.map(toFunction) : undefined,
    messages: toMessages(ask.prompt, source, quirks),
    safety_identifier: ask.userKey,
  });
  return Object.fromEntries(fields.filter(([field, value]) => value != null && !quirks.has(`omit:${field}`)));
}

function itemOf(draft: Draft, source: string, { tools, items }: Prompt): AssistantItem {
  const reasoning = Object.keys(draft.reasoning).length > 0 ? draft.reasoning : undefined;
  // A model goes on calling a tool that it has used, even where it is no longer offered.
  const used = items.flatMap((item) => (item.role === "assistant" ? item.calls : []));
  const names = [...new Set([...tools, ...used].map(({ name }) => name))];
  return { role: "assistant", ...readReply(draft, names), source, reasoning };
}

/** Estimated where the endpoint reports no usage, since quotas must hold there too. */
function costOf({ usage, length }: Draft, body: object): Reply["tokens"] {
  const count = (value: unknown) => (Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : 0);
  const sized = (key: string, value: unknown) => (key === "image_url" ? "x".repeat(3500) : value);
  return {
    input: count(usage?.prompt_tokens) || estimateTokens(JSON.stringify(body, sized)),
    cached: count(usage?.prompt_tokens_details?.cached_tokens ?? usage?.prompt_cache_hit_tokens),
    output: count(usage?.completion_tokens) || Math.ceil(length / 3),
  };
}

function fullAt(
  { context }: Target,
  { prompt, cacheKey }: Ask,
  draft: Draft,
  tokens: Reply["tokens"],
): number | undefined {
  const { input, cached, output } = tokens;
  // Gateways to Claude may count cached tokens apart from the rest.
  if (!draft.usage?.prompt_tokens || draft.usage.cache_read_input_tokens || cached > input) return undefined;
  if (context.noteAnswer({ prompt, cacheKey, read: input })) return input;
  const leftNoRoom = isCutOff(draft) && isRound(input + output) && output < input / 10;
  return leftNoRoom ? input + output : undefined;
}

export function createModel(settings: ModelSettings, log: Logger, events: ModelEvents = {}): Model {
  const targets = settings.choices.map((model) => targetFor({ ...settings.main, model }, settings.options));
  const fallback = settings.fallback && targetFor(settings.fallback, {});

  /** Fills the draft, and throws unless the stream came to its end. */
  async function receive(target: Target, ask: Ask, body: object, draft: Draft): Promise<void> {
    const call = new AbortController();
    const abort = () => call.abort();
    // The SDK's own timeout ends with the headers.
    const idle = setTimeout(abort, settings.idleMs);
    ask.signal.addEventListener("abort", abort);
    try {
      const stream = await target.client.chat.completions.create(
        body as OpenAI.ChatCompletionCreateParamsStreaming,
        { signal: call.signal, timeout: settings.idleMs + 1000 },
      );
      for await (const chunk of stream) {
        idle.refresh();
        absorb(draft, chunk as Chunk, ask.onCall);
        if (draft.length > MAX_REPLY_LENGTH) throw new ModelError("endless");
      }
    } catch (error) {
      if (!call.signal.aborted) throw error;
    } finally {
      clearTimeout(idle);
      ask.signal.removeEventListener("abort", abort);
    }
    // The SDK ends an aborted or broken stream as if it were whole.
    ask.signal.throwIfAborted();
    if (!draft.finishReason || draft.finishReason === "error") {
      throw new ModelError(call.signal.aborted ? "stalled" : "cut");
    }
  }

  async function callOnce(target: Target, ask: Ask): Promise<Reply> {
    ask.signal.throwIfAborted();
    const body = bodyFor(target, ask);
    const draft = emptyDraft();
    try {
      await receive(target, ask, body, draft);
      const tokens = costOf(draft, body);
      events.onCall?.({ body, draft, tokens });
      const item = itemOf(draft, target.source, ask.prompt);
      const reply = { item, tokens, fullAt: fullAt(target, ask, draft, tokens) };
      if (item.text || item.calls.length > 0) return reply;
      if (reply.fullAt) throw new ModelError("overflow");
      // The same request would only have the markers copied again, so the turn words another.
      if (item.marked) return reply;
      // A model that ran out of tokens has not chosen silence.
      if (isCutOff(draft)) throw new ModelError(draft.length > 0 ? "exhausted" : "empty");
      if (ask.allowEmpty) return reply;
      throw new ModelError("empty");
    } catch (error) {
      if (ask.signal.aborted || draft.length > 0 || draft.usage) {
        const { input, output } = costOf(draft, body);
        ask.onCutShort?.(input + output);
      }
      throw error;
    }
  }

  async function callWithRetries(target: Target, ask: Ask): Promise<Reply> {
    // A lesson is kept for others only once it has worked, since a refusal may quote anyone's text.
    const quirks = new Set(target.quirks);
    for (let retries = 0; ;) {
      try {
        const reply = await callOnce({ ...target, quirks }, ask);
        // The fault may have been one picture's, and a model without vision says so quickly each time.
        for (const quirk of quirks) if (quirk !== "noVision") target.quirks.add(quirk);
        return reply;
      } catch (thrown) {
        ask.signal.throwIfAborted();
        const error = classify(thrown);
        const lessons = lessonsFrom(error.refusal, quirks);
        if (lessons.length > 0) {
          for (const quirk of lessons) quirks.add(quirk);
          log.info({ model: target.model, quirks: lessons }, "adapted to the endpoint");
          continue;
        }
        log.warn({ err: error, model: target.model }, "model call failed");
        events.onFailure?.(error);
        if (error.kind === "overflow") target.context.noteOverflow(error.refusal, ask.prompt);
        if (error.kind === "refused" && ask.prompt.pictures?.size && !quirks.has("noVision")) {
          // One picture that the endpoint dislikes must not block the chat.
          quirks.add("noVision");
          continue;
        }
        const backoffMs = BACKOFF_MS[error.kind === "stalled" && retries > 0 ? BACKOFF_MS.length : retries++];
        if (!error.transient || !backoffMs || error.retryAfterMs > MAX_RETRY_AFTER_MS) throw error;
        await sleep(Math.max(error.retryAfterMs, backoffMs * (0.75 + Math.random() / 2)), null, {
          signal: ask.signal,
        });
      }
    }
  }

  const chosen = (name: Ask["model"]) => targets.find(({ model }) => model === name) ?? targets[0]!;
  return {
    contextOf: (name) => chosen(name).context,
    async ask(ask) {
      try {
        return await callWithRetries(chosen(ask.model), ask);
      } catch (error) {
        if (!fallback || !(error instanceof ModelError) || error.kind === "overflow") throw error;
        return callWithRetries(fallback, ask);
      }
    },
  };
}
