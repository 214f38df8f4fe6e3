/**
 * Telling kinds of prose apart by their wording, in Skye's two languages. Prose that is not recognised
 * counts as an answer, so a miss here shows a line too many and loses none.
 */

/** Longer than this, prose says something of its own, however it begins. */
export const LONG_PROSE = 200;

const anyOf = (...patterns: string[]) => `(?:${patterns.join("|")})(?!\\p{L})`;

const FILLER = anyOf(
  "ok(?:ay)?|sure|alright|great|perfect|got it|understood|(?:good|great) question|of course|found it",
  "хорошо|ладно|конечно|отлично|понятно|поняла?|нашла|наш[её]л",
);
const PLAN = anyOf(
  "let me(?! know)|let's|i(?:'ll| will|'m going| am going| need| should)|we need to|i (?:now )?have (?:all|enough|everything|what)",
  String.raw`(?:one|just a) (?:moment|sec\w*)|hold on|on it|(?:still )?(?:working on|checking|looking|searching|fetching)`,
  String.raw`сейчас (?:я )?\p{L}+[ую](?:сь)?|секунд\p{L}+|минут(?:ку|очку)|давай(?:те)?|провер[ия]?ю|посмотрю|поищу|ищу|запомню|мне нужно`,
);
const LEAD = `(?:(?:${FILLER}|now|next|first|so|but|and|теперь|но),? )*`;
const IS_FILLER = new RegExp(`^${FILLER}[.!]*$`, "iu");
const IS_PLAN = new RegExp(`^${LEAD}${PLAN}(?!.*(?:: .|\\d|because|since|потому))`, "iu");
const HAS_PLAN = new RegExp(`(?:^|[.!?,;] )${LEAD}${PLAN}`, "iu");
const THINKS_ALOUD =
  /\b(?:the user(?:'s)? (?:is ask|ask|want|said|request|would)|user asks|(?:to|tell) the user\.)|пользователь (?:спрашивает|хочет|просит)/iu;

const SILENCE =
  /^(|no[ _]?(reply|response|message|action|output|updates?)( (is )?(needed|required|sent))?|silen(t|ce)|none|null|empty|nothing( (new|more|else|further))?( (to|worth) (tell|say|send|report|add)(ing)?)?|нечего (сообщ[аи]ть|добавить|сказать)|(сообщ[аи]ть|добавить) нечего|ничего)$/i;
const EXPLAINS_SILENCE =
  /(not|n't) (be )?(send|writ|notif)|nothing (\w+ )?(to|worth) (tell|send|report)|no (message|reply|notification|alert) (is |was )?(need|necessary|required|will)|no need to (send|notify|tell)|(stay|remain)\w* (silent|quiet)|не (буду )?(отправ|пис|пиш|сообщ)|нечего/i;
const SIGN_OFF =
  /^(i('ve| have)? (already |just )?(answered|replied|responded|sent)( to)?( (it|(the|your|my|a) [a-z ]{1,80}))?|((the|your) )?(message|answer|reply|response) (has been |was )?(sent|delivered)( successfully)?|sent|(сообщение|ответ) отправлено?|я ответила?)$/i;

const straightened = (text: string) => text.replaceAll("’", "'").trim();
const bare = (text: string) => straightened(text).replace(/^[\s([<*_"`]+|[.!)\]>*_"`]{1,8}$/g, "");

/** Whether a short text says somewhere what the model is about to do, as "I'll look it up" does. */
export function announcesWork(text: string): boolean {
  return text.length <= LONG_PROSE && HAS_PLAN.test(straightened(text));
}

export function thinksAloud(text: string): boolean {
  // Deeper in a long text, such words are about some other user.
  return THINKS_ALOUD.test(text.length <= LONG_PROSE ? text : text.slice(0, 40));
}

/** "Sure! Let me check." or "The user wants…": the model's way to the answer, with none of the answer. */
export function isNarration(text: string): boolean {
  const line = straightened(text);
  if (thinksAloud(line)) return true;
  const isEmptyTalk = (sentence: string) =>
    IS_FILLER.test(sentence) || IS_PLAN.test(sentence) || /(…|\.\.\.|:)$/.test(sentence);
  return line.length <= LONG_PROSE && line.split(/(?<=[.!?])\s+|\n+/).every(isEmptyTalk);
}

/** Many models cannot reply with nothing, and write "(nothing)" or "No reply needed." */
export function meansSilence(text: string): boolean {
  return SILENCE.test(bare(text));
}

/** "No rain is due, so I am not sending anything." */
export function explainsSilence(text: string): boolean {
  return text.length <= LONG_PROSE && EXPLAINS_SILENCE.test(straightened(text));
}

/** "I have sent the answer." or "NO_REPLY", which is meant for Skye's own machinery. */
export function isSignOff(text: string): boolean {
  return SIGN_OFF.test(bare(text)) || (/^[([<]|_/.test(text) && meansSilence(text));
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
