import { z } from "zod";
import { untrusted } from "../agent/text.ts";
import { ToolError } from "../agent/tool.ts";

const PAGE_LENGTH = 16_000;

export const offsetArgument = z.number().int().min(0).default(0);

/** One page of outside text, marked as such, and then where the next begins. */
export function page(source: string, text: string, offset = 0, length = PAGE_LENGTH): string {
  if (offset > 0 && offset >= text.length) {
    throw new ToolError(`The offset is past the end: there are ${text.length} characters.`);
  }
  let end = offset + length;
  if (end >= text.length) return untrusted(source, text.slice(offset));
  const lineEnd = text.lastIndexOf("\n", end - 1) + 1;
  if (lineEnd > end - length / 10) end = lineEnd;
  else if (text.codePointAt(end - 1)! > 0xffff) end -= 1;
  const more = `[Characters ${offset}-${end} of ${text.length}. Continue with offset ${end}.]`;
  return `${untrusted(source, text.slice(offset, end))}\n${more}`;
}
