/** Removing what a model's template should have kept out of its text. Tags that it writes about stay. */

/** Markdown code, where any tag is meant as written. */
export const CODE = "```[^]*?(?:```|(?![^]))|`[^`\\n]+`";

const OPEN = String.raw`<(?:\w+:)?think(?:ing)?>(?! (?:tags?|is|and|тег|это|—) )|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>|<\|channel>thought`;
const CLOSE = String.raw`</(?:\w+:)?think(?:ing)?>|\[/THINK\]|◁/think▷|<\|end\|>|<channel\|>`;

/** Names that people also use in their own markup count only at the very start, and only when closed. */
const LEADING = new RegExp(
  String.raw`^(?:\s*(?:(?:${OPEN})[^]*?(?:${CLOSE}|$)|<(thoughts?|reasoning|reflection|scratchpad)>[^]*?</\1>))+`,
  "i",
);
/** A string in a call that is written as text. */
export const JSON_VALUE = String.raw`": ?"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const ANY_TAG = new RegExp(`${CODE}|${JSON_VALUE}|(?<open>${OPEN})|(?<close>${CLOSE})`, "gi");
/** After a word and a space, as in "R1 writes <think> first", a tag is being talked about. */
const LATER = new RegExp(String.raw`(${CODE})|(?<![\p{L},:] |["'(«“])(?:${OPEN})[^]*?(?:${CLOSE}|$)`, "giu");

/** Some templates open the reasoning in the prompt, so that the reply holds only its end. */
function afterLoneClose(text: string): string {
  const tag = text.matchAll(ANY_TAG).find(({ groups }) => groups?.open ?? groups?.close);
  if (!tag?.groups?.close || tag[0] === "<|end|>") return text;
  const rest = text.slice(tag.index + tag[0].length);
  const isTalkedAbout = /[ "'(«“]/.test(text.charAt(tag.index - 1)) && /^(["')»”.,]| \p{Ll})/u.test(rest);
  return isTalkedAbout ? text : rest;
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
    .trim()
    .replace(/^<(answer|response|final|context)>([^]*)<\/\1>$/, "$2")
    .trim();
}
