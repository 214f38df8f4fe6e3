/** Telling the answer to a menu's question from a message that only happens to come next. */
import type { Message } from "@grammyjs/types";
import { repliedTo, textOf } from "./addressing.ts";

const MAX_QUESTION_LENGTH = 200;

/** Neither a forward, nor about some message other than a bot's. */
export function standsAlone(message: Message): boolean {
  const replied = repliedTo(message);
  return !message.forward_origin && !message.external_reply && (!replied || !!replied.from?.is_bot);
}

/** One short line that ends in a question mark. */
export function asksSomething(message: Message): boolean {
  const text = textOf(message).trim();
  return text.length <= MAX_QUESTION_LENGTH && /^.*[?？][?!)]*$/.test(text);
}

export function wordsIn(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}
