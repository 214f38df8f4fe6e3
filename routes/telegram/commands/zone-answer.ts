/** Whether a message is meant as a time zone, even a misspelt one. */
import type { Message } from "@grammyjs/types";
import { canonicalTimezone } from "../../../agent/time.ts";
import type { Question } from "../../../db/dialogues.ts";
import { asksSomething, standsAlone, wordsIn } from "../answers.ts";

const MAX_LENGTH = 40;
const NOTATION = /^([a-z]+ ?\/ ?[a-z]+([ _/-][a-z]+){0,2}|(utc|gmt|msk|мск)? ?[+−-]? ?[\d:.,]+)$/i;
const NAME = /^[\p{Script=Latin}\p{Script=Cyrillic}_,. -]+$/u;
const SMALL_TALK =
  /^(hi|hello|hey|good|thanks?|ok|okay|yes|no|help|continue|skye|привет|здравствуй(те)?|добр\p{L}+|спасибо|ок|да|нет|помоги|продолжай|скай)(?!\p{L})/iu;

/** As `new yrok` begins like New York. */
function beginsLikeCity([first, second = ""]: string[]): boolean {
  const start = `/${first}_${second.charAt(0)}`.toLowerCase();
  return Intl.supportedValuesOf("timeZone").some((zone) => zone.toLowerCase().includes(start));
}

function looksLikePlace(text: string): boolean {
  const words = wordsIn(text);
  if (words.length > 3 || !NAME.test(text) || SMALL_TALK.test(text)) return false;
  if (words.length === 1 || beginsLikeCity(words)) return true;
  // Three capitalised words are more often a request about a name than a city.
  return words.length === 2 && words.every((word) => /^\p{Lu}/u.test(word));
}

export function isZoneAnswer(message: Message, { passed }: Question): boolean {
  const text = message.text?.trim();
  if (!text || text.length > MAX_LENGTH || !standsAlone(message) || asksSomething(message)) return false;
  if (canonicalTimezone(text)) return true;
  return !passed && (NOTATION.test(text) || looksLikePlace(text));
}
