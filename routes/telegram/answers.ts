/** Telling the answer to a menu's question from a message that only happens to come next. */
import type { Message } from "@grammyjs/types";
import { shorten } from "../../agent/text.ts";
import { maskSecrets } from "../../db/vault.ts";
import { repliedTo, textOf } from "./addressing.ts";
import { catalogue } from "./wording.ts";

const MAX_QUESTION_LENGTH = 200;
const QUOTE_LENGTH = 80;

export const answerWords = catalogue({
  en: {
    sendAsOrdinary: "To send it as an ordinary message, write it after /ask.",
    closed: "I have closed the menu's question.",
  },
  ru: {
    sendAsOrdinary: "Чтобы отправить это как обычное сообщение, напишите его после /ask.",
    closed: "Я закрыла вопрос из меню.",
  },
});

/** Enough of a text for its sender to recognise it. */
export function excerpt(text: string): string {
  return shorten(maskSecrets(text), QUOTE_LENGTH);
}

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

export function cancels(message: Message): boolean {
  return standsAlone(message) && /^(cancel|отмена|отмени(ть)?)[.!]*$/i.test(message.text?.trim() ?? "");
}

export function wordsIn(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}
