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

/** Undefined for a value that stops short: mended, half a command or file would pass for the whole. */
export function parseLoosely(text: string): unknown {
  const exact = parse(() => text);
  if (exact !== undefined) return exact;
  const trimmed = text.trim();
  if (!/^[{[]/.test(trimmed) || bracketedAt(trimmed, 0) !== trimmed) return undefined;
  // The repair would drop the backslash of `C:\Users` or `\(x\)`.
  const escaped = trimmed.replace(/\\(u[\da-fA-F]{4}|["'\\/bfnrt])?/g, (whole, valid) =>
    valid ? whole : "\\\\",
  );
  return parse(() => jsonrepair(escaped));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
