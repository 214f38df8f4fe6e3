/** Noticing, from an endpoint's own token counts, that it has dropped a part of a request. */
import { LRUCache } from "lru-cache";
import { textOf, type Prompt } from "./request.ts";
import { promptTokens } from "./window.ts";

export interface Count {
  prompt: Prompt;
  /** Names the conversation. */
  cacheKey?: string;
  /** The input tokens that the endpoint reports. */
  read: number;
}

interface Measured {
  start: string;
  items: number;
  words: number;
  read: number;
}

/** Servers that cut have small contexts, and counting a longer request's words at every step would be waste. */
const MAX_FOLLOWED_TOKENS = 40_000;
const MIN_GROWTH_WORDS = 100;
const FOLLOWED_CONVERSATIONS = 1000;

/** In every tokenizer, each of these takes a token or more. */
const WORDS = /(?<!\S)[\p{L}\p{N}]/gu;
/** These nearly always do, and also cover text without spaces. */
const PIECES = /[\p{L}\p{M}]{1,12}|\p{N}{1,3}/gu;

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** Whether the request has more words than `tokens` could hold. Only `certainly` is beyond faking. */
export function exceeds(prompt: Prompt, tokens: number): "certainly" | "probably" | undefined {
  if (tokens > 0.6 * promptTokens(prompt)) return undefined;
  const text = textOf(prompt);
  if (count(text, WORDS) > 1.1 * tokens) return "certainly";
  return count(text, PIECES) > 1.2 * tokens ? "probably" : undefined;
}

/** Finds the smaller cuts: a conversation's request has grown, and its count has not. */
export class GrowthWatch {
  #last = new LRUCache<string, Measured>({ max: FOLLOWED_CONVERSATIONS });

  hasStalled({ prompt, cacheKey, read }: Count): boolean {
    if (!cacheKey) return false;
    const { tools, items, pictures } = prompt;
    const before = this.#last.get(cacheKey);
    // Pictures and reasoning are counted in one request and not in the next.
    const isSteady = !pictures?.size && !items.some((item) => item.role === "assistant" && item.reasoning);
    // A count far below the request's size may leave out what was cached.
    if (!isSteady || read > MAX_FOLLOWED_TOKENS || read < 0.4 * promptTokens(prompt)) {
      this.#last.delete(cacheKey);
      return false;
    }
    const start = [tools.length, prompt.system.length, items[0]?.text.length].join();
    const now = { start, items: items.length, words: count(textOf(prompt), WORDS), read };
    this.#last.set(cacheKey, now);
    if (before?.start !== start || now.items <= before.items || read < 0.7 * before.read) return false;
    const growth = now.words - before.words;
    return growth >= MIN_GROWTH_WORDS && read - before.read < growth / 2;
  }
}
