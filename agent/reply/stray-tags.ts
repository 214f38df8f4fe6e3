/** Removing what a model's template should have kept out of its text. Tags that it writes about stay. */

/** Markdown code, where any tag is meant as written. */
export const CODE = "```[^]*?(?:```|(?![^]))|`[^`\\n]+`";

const OPEN = String.raw`<(?:\w+:)?think(?:ing)?>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>|<\|channel>thought`;
const CLOSE = String.raw`</(?:\w+:)?think(?:ing)?>|\[/THINK\]|◁/think▷|<\|end\|>|<channel\|>`;
/** A tag that goes on with a space or a stop, as in "<think> opens the reasoning", is being talked about. */
const BLOCK = String.raw`(?:${OPEN})(?![ *.,])[^]*?(?:${CLOSE}|$)`;

const LEADING_FORMS = [
  String.raw`(?:${OPEN})(?! (?:and|и) )[^]*?(?:${CLOSE})`,
  BLOCK,
  // Names that people also use in their own markup count only here, and only when closed.
  String.raw`<(thoughts?|reasoning|reflection|scratchpad)>[^]*?</\1>`,
  // What is left of gpt-oss's channels where a server drops special tokens.
  String.raw`analysis\p{Lu}[^]*?assistantfinal`,
];
const LEADING = new RegExp(String.raw`^(?:\s*(?:${LEADING_FORMS.join("|")}))+`, "u");
const LATER = new RegExp(String.raw`(${CODE})|(?<=\n|[.!?] ?)${BLOCK}`, "gu");

/** A string in a call that is written as text. */
export const JSON_VALUE = String.raw`": ?"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const ANY_TAG = new RegExp(`${CODE}|${JSON_VALUE}|(?<open>${OPEN})|(?<close>${CLOSE})`, "g");

/** Some templates open the reasoning in the prompt, so that the reply holds only its end. */
function afterLoneClose(text: string): string {
  const tag = text.matchAll(ANY_TAG).find(({ groups }) => groups?.open ?? groups?.close);
  if (!tag?.groups?.close || tag[0] === "<|end|>") return text;
  const before = text.slice(Math.max(0, tag.index - 2), tag.index);
  const rest = text.slice(tag.index + tag[0].length);
  if (before === ":\n" && /^\s*\p{Ll}/u.test(rest)) return text;
  // As a word of a sentence, it is being talked about.
  const endsReasoning = /(^|[\n\p{L}\p{N}.!?…。]|[.!?] )$/u.test(before) && !/^([.,]| \p{Ll}+ )/u.test(rest);
  return endsReasoning || (before.endsWith(" ") && /^ ?\p{Lu}/u.test(rest)) ? rest : text;
}

/** The text from where the reasoning that it begins with ends. */
export function afterReasoning(text: string): string {
  const rest = afterLoneClose(text.replace(LEADING, ""));
  return rest === text ? text : rest.trimStart();
}

/** A result or a note that the model has copied from its request, or made up. */
const COPIED = String.raw`^<tool_(?:response|result)>[^]*?(?:</tool_(?:response|result)>|(?![^]))|^<context>\s*Now: [^]*?(?:</context>|(?![^]))`;
const FRAMING = [
  String.raw`^</?untrusted(?: source="[\w ]*")?>`,
  String.raw`</(?:untrusted|tool_response|tool_call)>$`,
  String.raw`(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>`,
  String.raw`(?:<\|(?:im_end|eot_id|eom_id|end|endoftext|return)\|>|<end_of_turn>)$`,
].join("|");
const LEFTOVERS = new RegExp(`(${CODE})|${COPIED}|${FRAMING}`, "gm");

export function hasRequestMarkers(prose: string): boolean {
  return /^<(untrusted|context>)/m.test(prose);
}

/** Prose without later reasoning, copied parts of the request, or the tokens that frame a turn. */
export function withoutStrayTags(prose: string): string {
  return prose
    .replace(LATER, "$1")
    .replace(LEFTOVERS, "$1")
    .replace(/\n\(?final ?[=:] ?[tT]rue\)?$/, "")
    .trim()
    .replace(/^<(answer|response|final|context)>(?!\s*<)([^]*)<\/\1>$/, "$2")
    .trim();
}
