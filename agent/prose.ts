/**
 * Telling kinds of prose apart by their wording, in Skye's two languages. Prose that is not recognised
 * counts as an answer, so a miss here shows a line too many and loses none.
 */

/** Longer than this, prose says something of its own, however it begins. */
export const LONG_PROSE = 200;

const FILLER = String.raw`(?:(?:ok(?:ay)?|sure|alright|great|got it|now|next|first|хорошо|ладно|конечно|отлично|так|теперь)[,.!]?\s+)*`;
const PLAN = String.raw`let me(?! know)|let's|i(?:'ll| will|'m going| am going| need| should)|(?:one|just a) (?:moment|sec\w*)|hold on|on it|(?:work|check|look|search|fetch|sav|sett|think|try|runn)ing|сейчас (?:я )?\p{L}+[ую](?:сь)?|секунд\p{L}+|минут\p{L}+|давай(?:те)?|проверю|проверяю|посмотрю|поищу|ищу|запомню|мне нужно`;
const ANNOUNCEMENT = new RegExp(
  String.raw`^${FILLER}(?:${PLAN})(?!\p{L})(?:[^.!?:\n]|\.\S)*[.!?:]*$|^[^.!?\n]*(?:…|\.\.\.|:)$`,
  "iu",
);
const THINKING_ALOUD = new RegExp(
  String.raw`^${FILLER}(?:the (?:user|person)(?:'s)? (?:is ask|ask|want|has|said|request|would)|пользователь (?:спрашивает|хочет|просит))`,
  "iu",
);

const SILENCE =
  /^(|no[ _]?(reply|response|message|action|output|updates?)( (is )?(needed|required|sent))?|silen(t|ce)|none|null|empty|nothing( (new|more|else|further))?( (to|worth) (tell|say|send|report|add)(ing)?)?|нечего (сообщ[аи]ть|добавить|сказать)|(сообщ[аи]ть|добавить) нечего|ничего)$/i;
const SIGN_OFF =
  /^(i('ve| have)? (already |just )?(answered|replied|responded|sent)( to)?( (it|(the|your|my|a) \w+))?( to the (user|chat))?|((the|your) )?(message|answer|reply|response) (has been |was )?(sent|delivered)( successfully)?|sent|(сообщение|ответ) отправлено?|я ответила?)$/i;

const straightened = (text: string) => text.replaceAll("’", "'").trim();
const bare = (text: string) => straightened(text).replace(/^[\s([<*_"`]+|[.!)\]>*_"`]{1,8}$/g, "");

/** "Let me check…" or "The user wants…": the model's way to the answer, and not the answer. */
export function isNarration(text: string): boolean {
  const line = straightened(text);
  return THINKING_ALOUD.test(line) || (line.length <= LONG_PROSE && ANNOUNCEMENT.test(line));
}

/** Many models cannot reply with nothing, and write "(nothing)" or "No reply needed." */
export function meansSilence(text: string): boolean {
  return SILENCE.test(bare(text));
}

/** "I have sent the answer.", which is meant for Skye's own machinery. */
export function isSignOff(text: string): boolean {
  return SIGN_OFF.test(bare(text));
}

/** The same but for case, spacing and a final stop. */
export function isSameText(one: string, other: string): boolean {
  const plain = (text: string) => text.trim().toLowerCase().replace(/\s+/g, " ").replace(/[.!]$/, "");
  return plain(one) === plain(other);
}

/** The share of the words of `text` that `other` has too. */
export function shareOfWordsIn(text: string, other: string): number {
  const wordsOf = (some: string) => new Set(some.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu));
  const words = wordsOf(text);
  return words.intersection(wordsOf(other)).size / (words.size || 1);
}
