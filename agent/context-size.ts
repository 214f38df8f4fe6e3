/** What is known of one model's context: what its endpoint lists, what it refuses, and what it cuts. */
import type { Prompt } from "./request.ts";
import { promptTokens } from "./window.ts";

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

function textOf({ system, tools, items }: Prompt): string {
  const calls = items.flatMap((item) => (item.role === "assistant" ? item.calls : []));
  return [
    system,
    ...tools.map(({ description }) => description),
    ...items.map(({ text }) => text),
    ...calls.map((call) => call.arguments),
  ].join(" ");
}

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** Servers cut at a power of two, give or take a few tokens. */
const isRound = (tokens: number) => Math.abs(tokens - 2 ** Math.round(Math.log2(tokens))) <= 8;

/** All chats share it, so it learns only from what nobody's message could have faked. */
export class ContextSize {
  #lookUp: () => Promise<number | undefined>;
  #listed: number | undefined;
  #listing: Promise<void> | undefined;
  #learned: number | undefined;
  #largestRead = 0;
  #lastCall = { estimated: 0, read: 0 };
  #since = Date.now();

  constructor(lookUp: () => Promise<number | undefined>) {
    this.#lookUp = lookUp;
  }

  /** The size in tokens, or Infinity. `needed` is the size of the request that wants to know. */
  async tokens(needed = Infinity): Promise<number> {
    if (Date.now() - this.#since > FORGET_MS) {
      this.#since = Date.now();
      this.#listing = undefined;
      this.#learned = undefined;
      this.#largestRead = 0;
    }
    if (needed > SMALL_REQUEST) {
      this.#listing ??= this.#lookUp().then((size) => {
        if (size && size >= MIN_SIZE) this.#listed = size;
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

  /** Returns whether the endpoint, which says that it read `read` tokens, must have cut the request. */
  noteAnswer(prompt: Prompt, read: number): boolean {
    if (read < MIN_SIZE) return false;
    const estimated = promptTokens(prompt);
    const before = this.#lastCall;
    this.#lastCall = { estimated, read };
    const isCut =
      this.#isCut(prompt, read, estimated) ||
      (isRound(read) && read === before.read && estimated > Math.max(read, before.estimated));
    this.#largestRead = Math.max(this.#largestRead, read);
    return isCut;
  }

  #isCut(prompt: Prompt, read: number, estimated: number): boolean {
    if (read > 0.6 * estimated) return false;
    // Some endpoints leave cached tokens out of the count. What they once read whole, they can read again.
    const most = Math.max(read, this.#largestRead) * 1.1;
    const text = textOf(prompt);
    // In every tokenizer a word takes a token or more. Only rarely is one longer than twelve letters.
    const isCertain = count(text, /(?<!\S)[\p{L}\p{N}]/gu) > most;
    if (isCertain) this.#learn(read);
    return isCertain || count(text, /[\p{L}\p{M}]{1,12}|\p{N}{1,3}/gu) > most * 1.1;
  }

  #learn(size: number): void {
    if (size >= MIN_SIZE)
      this.#learned = Math.min(this.#learned ?? Infinity, Math.max(size, this.#largestRead));
  }
}
