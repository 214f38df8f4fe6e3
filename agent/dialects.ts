/** Every way in which endpoints differ, as data. Known hosts start right; others teach us by refusing. */

export type Quirk =
  /** The request field is refused. */
  | `omit:${string}`
  /** Function tools work only with `reasoning_effort: "none"`. */
  | "toolsNeedNoReasoning"
  /** Every message with tool calls must carry `reasoning_content`, even an empty one. */
  | "reasoningRequired"
  /** Every message with tool calls must carry a thought signature. */
  | "signatureRequired"
  /** A user message may not follow a tool result directly. */
  | "assistantAfterTool"
  | "noVision";

/** Fields that Skye sends but can do without. */
const OPTIONAL_FIELDS = [
  "safety_identifier",
  "prompt_cache_key",
  "stream_options",
  "reasoning_effort",
  "reasoning_content",
  "reasoning_details",
  "extra_content",
];

const NO_IDENTIFIERS: Quirk[] = ["omit:safety_identifier", "omit:prompt_cache_key"];

const KNOWN: { host?: RegExp; model?: RegExp; quirks: Quirk[] }[] = [
  { model: /^gpt-(5\.6-|6-sol|6-luna|6\.1-terra)/, quirks: ["toolsNeedNoReasoning"] },
  { host: /^generativelanguage\.googleapis\.com$/, quirks: [...NO_IDENTIFIERS, "signatureRequired"] },
  { host: /^api\.groq\.com$/, quirks: NO_IDENTIFIERS },
  {
    host: /^api\.mistral\.ai$/,
    quirks: ["omit:safety_identifier", "omit:stream_options", "assistantAfterTool"],
  },
  { host: /^api\.deepseek\.com$/, quirks: ["reasoningRequired"] },
];

const LESSONS: [RegExp, Quirk][] = [
  [/reasoning_effort/, "toolsNeedNoReasoning"],
  [
    /reasoning_content.{0,200}(must be|required|missing)|missing.{0,40}reasoning_content/is,
    "reasoningRequired",
  ],
  [/missing.{0,40}thought.?signature|thought.?signature.{0,60}(missing|required)/is, "signatureRequired"],
  [/role .?user.? after role .?tool|roles must alternate/i, "assistantAfterTool"],
  [
    /(not|n't|no endpoints found that) support.{0,40}(image|vision|multimodal)|image.{0,40}(not|only) supported|not a multimodal|unknown variant .?image_url/is,
    "noVision",
  ],
];

const OVERFLOW =
  /context_length_exceeded|exceeds the context window|maximum context length|prompt is too long|input token count|reduce the length|exceed_context_size_error/i;

export function knownQuirks(baseUrl: string, model: string): Set<Quirk> {
  const { hostname } = new URL(baseUrl);
  const rows = KNOWN.filter((row) => row.host?.test(hostname) ?? row.model?.test(model));
  return new Set(rows.flatMap((row) => row.quirks));
}

/** The quirks, not yet known, that would explain a refusal. */
export function lessonsFrom(refusal: string, known: Set<Quirk>): Quirk[] {
  const lesson = LESSONS.find(([pattern, quirk]) => !known.has(quirk) && pattern.test(refusal));
  if (lesson) return [lesson[1]];
  return OPTIONAL_FIELDS.filter((field) => refusal.includes(field))
    .map((field): Quirk => `omit:${field}`)
    .filter((quirk) => !known.has(quirk));
}

export function isOverflow(refusal: string): boolean {
  return OVERFLOW.test(refusal);
}
