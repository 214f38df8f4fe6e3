/** What is known of one model's context: what its endpoint lists, what it refuses, and what it cuts. */
import type { Listing } from "./listed-size.ts";
import { textOf, type Prompt } from "./request.ts";
import { exceeds, GrowthWatch, type Count } from "./silent-cuts.ts";

/** No chat model has less, so a smaller figure means something else. */
const MIN_SIZE = 1024;
/** Requests up to this size fit nearly every model, and wait for no listing. */
const SMALL_REQUEST = 3000;
/** The operator may restart the server with another size. */
const FORGET_MS = 30 * 60_000;

const NUMBER = String.raw`\d{1,3}(?:,\d{3})+|\d{4,}`;
const STATED_SIZE = new RegExp(
  String.raw`> ?(${NUMBER})|(?:context[ _](?:length|window|size)|n_ctx|max_model_len|maximum|limit)\D{0,40}(${NUMBER})`,
  "i",
);

/** Contexts are mostly a power of two, and a full one is that give or take a few tokens. */
export function isRound(tokens: number): boolean {
  return tokens >= MIN_SIZE && Math.abs(tokens - 2 ** Math.round(Math.log2(tokens))) <= 8;
}

/** All chats share it, so it learns only from what nobody's message could have faked. */
export class ContextSize {
  #lookUp: () => Promise<Listing>;
  #listed: number | undefined;
  #listing: Promise<void> | undefined;
  #learned: number | undefined;
  #largestRead = 0;
  #growth = new GrowthWatch();
  #since = performance.now();

  constructor(lookUp: () => Promise<Listing>) {
    this.#lookUp = lookUp;
  }

  /** The size in tokens, or Infinity. `needed` is the size of the request that wants to know. */
  async tokens(needed = Infinity): Promise<number> {
    if (performance.now() - this.#since > FORGET_MS) {
      this.#since = performance.now();
      this.#listing = undefined;
      this.#learned = undefined;
      this.#largestRead = 0;
    }
    if (needed > SMALL_REQUEST) {
      this.#listing ??= this.#lookUp().then((size) => {
        if (size === "not loaded") this.#listing = undefined;
        else if (size && size >= MIN_SIZE) this.#listed = size;
      });
      await this.#listing;
    }
    return Math.min(this.#listed ?? Infinity, this.#learned ?? Infinity);
  }

  /** Takes the size from the words with which the endpoint refused a request as too long. */
  noteOverflow(refusal: string, prompt: Prompt): void {
    const [, after, named] = STATED_SIZE.exec(refusal) ?? [];
    const stated = after ?? named;
    // A refusal may quote the request.
    if (stated && !textOf(prompt).includes(stated)) this.#learn(Number(stated.replaceAll(",", "")));
  }

  /** Returns whether the endpoint must have cut the request. */
  noteAnswer(count: Count): boolean {
    const { prompt, read } = count;
    if (read < MIN_SIZE) return false;
    // Some endpoints leave cached tokens out of the count. What they once read whole, they can read again.
    this.#largestRead = Math.max(this.#largestRead, read);
    const excess = exceeds(prompt, this.#largestRead);
    if (excess === "certainly" && isRound(read)) this.#learn(read);
    return this.#growth.hasStalled(count) || !!excess;
  }

  #learn(size: number): void {
    if (size >= MIN_SIZE)
      this.#learned = Math.min(this.#learned ?? Infinity, Math.max(size, this.#largestRead));
  }
}
