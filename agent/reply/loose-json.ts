/** JSON as small models write it: with single quotes, raw line breaks, trailing commas or Python's words. */
import { jsonrepair } from "jsonrepair";

export const QUOTED = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"|'[^'\\]*(?:\\[^][^'\\]*)*'`;

/** The bracketed text that opens at `start`, or undefined if it is never closed. */
export function bracketedAt(text: string, start: number): string | undefined {
  const tokens = new RegExp(String.raw`${QUOTED}|["{}[\]()]`, "g");
  tokens.lastIndex = start;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(tokens)) {
    if (token === '"') return undefined;
    if (token.length > 1) continue;
    depth += "{[(".includes(token) ? 1 : -1;
    if (depth === 0) return text.slice(start, index + 1);
  }
  return undefined;
}

function parse(json: () => string): unknown {
  try {
    return JSON.parse(json());
  } catch {
    return undefined;
  }
}

/** One escape that JSON lacks, as in `\(x\)`, shows that `\frac` and `\times` are not escapes either. */
function withBackslashesKept(json: string): string {
  const escapes = /\\(u[\da-fA-F]{4}|["'\\/n]|[bfrt](?![a-z])|([bfrt]))?/g;
  if (json.matchAll(escapes).every(([, valid]) => valid)) return json;
  return json.replace(escapes, (whole, valid, doubtful) => (valid && !doubtful ? whole : `\\${whole}`));
}

/** Undefined for a value that stops short: mended, half a command or file would pass for the whole. */
export function parseLoosely(text: string): unknown {
  const exact = parse(() => text);
  if (exact !== undefined) return exact;
  const trimmed = text.trim();
  if (!/^[{[]/.test(trimmed) || bracketedAt(trimmed, 0) !== trimmed) return undefined;
  return parse(() => jsonrepair(withBackslashesKept(trimmed)));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
