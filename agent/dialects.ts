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

const REQUEST = "context|prompt|input|tokens?|(?<!invalid_)request|payload|messages|sequence|conversation";
const EXCESS = "exceed|too (?:long|large|big|many)|(?:longer|larger|greater) than|overflow|(?:not|n't) fit";
/** No two endpoints word it alike, but most put a word for the request near a word for excess. */
const OVERFLOW = new RegExp(
  `(?:${REQUEST}).{0,60}(?:${EXCESS})|(?:${EXCESS}).{0,60}(?:context|tokens|length)|max(?:imum)?[ _](?:context|prompt|input|model)[ _]len|reduce the length|input token count|range of input length`,
  "i",
);
/** Excess of another kind, which a shorter history does not mend. */
const OTHER_EXCESS =
  /rate.?limit|too many (?:\w+ )?requests|quota|deadline|timed? ?out|concurren|retries|image.{0,30}(?:exceed|too )|max_\w*tokens is too/i;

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
  return OVERFLOW.test(refusal) && !OTHER_EXCESS.test(refusal);
}
