import { clip, untrusted } from "../../agent/text.ts";
import { ToolError, type ToolResult } from "../../agent/tool.ts";
import { chunksOf, readAll, sliceOf, type FileData, type OpenFile } from "../../lib/file-data.ts";
import type { FlatResult } from "./large-messages.ts";

export interface ResultNeeds {
  secrets: string[];
  spool(chunks: AsyncIterable<Buffer>): Promise<OpenFile>;
  /** Stores a file in the workspace and returns its path. */
  save(name: string, data: FileData): Promise<string>;
}

const MAX_LENGTH = 16_000;
/** Text of this many bytes has more characters than are shown, in any script. */
const LONG_BYTES = MAX_LENGTH * 4;
const MIN_SECRET_LENGTH = 6;

/** Works on bytes, and holds back the end of each chunk, in which a secret may begin. */
async function* masked(text: FileData, secrets: string[]): AsyncGenerator<Buffer> {
  const patterns = secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .map((secret) => Buffer.from(secret).toString("latin1"));
  const heldBack = Math.max(0, ...patterns.map(({ length }) => length));
  let pending = "";
  for await (const chunk of chunksOf(text)) {
    pending += chunk.toString("latin1");
    for (const pattern of patterns) pending = pending.replaceAll(pattern, "[secret]");
    const safe = Math.max(0, pending.length - heldBack);
    yield Buffer.from(pending.slice(0, safe), "latin1");
    pending = pending.slice(safe);
  }
  yield Buffer.from(pending, "latin1");
}

async function previewOf(text: FileData): Promise<{ shown: string; isWhole: boolean }> {
  if (text.size <= LONG_BYTES) {
    const whole = String(await readAll(text));
    return { shown: clip(whole, MAX_LENGTH), isWhole: whole.length <= MAX_LENGTH };
  }
  const head = String(await text.read(0, LONG_BYTES / 2)).slice(0, MAX_LENGTH / 2);
  const tail = String(await text.read(text.size - LONG_BYTES / 2, text.size)).slice(-MAX_LENGTH / 2);
  const leftOut = text.size - Buffer.byteLength(head + tail);
  return { shown: `${head}\n[… ${leftOut} bytes left out …]\n${tail}`.toWellFormed(), isWhole: false };
}

/** A server's result as the model gets it: marked, bounded, without credentials, and with files by path. */
export async function toResult({ layout, bytes }: FlatResult, needs: ResultNeeds): Promise<ToolResult> {
  const pictures: string[] = [];

  async function keep(name: string, data: FileData, isPicture = false): Promise<string> {
    try {
      const path = await needs.save(name, data);
      if (isPicture) pictures.push(path);
      return `[Saved as ${path}]`;
    } catch (error) {
      // The call has run, so its result must still reach the model.
      if (error instanceof ToolError) return `[A file could not be saved: ${error.message}]`;
      throw error;
    }
  }

  await using text = await needs.spool(masked(sliceOf(bytes, 0, layout.textSize), needs.secrets));
  const { shown, isWhole } = await previewOf(text);
  const lines = shown ? [shown] : [];
  let start = layout.textSize;
  for (const { name, size, isPicture } of layout.files) {
    lines.push(await keep(name, sliceOf(bytes, start, size), isPicture));
    start += size;
  }
  if (layout.filesLeftOut > 0) lines.push(`[Further files were left out: ${layout.filesLeftOut}.]`);
  const rest = isWhole ? "" : `\nThe whole result: ${await keep("result.txt", text)}`;
  return {
    text: `${layout.isError ? "Error:\n" : ""}${untrusted("connection", lines.join("\n"))}${rest}`,
    pictures,
    status: layout.isError ? "error" : "result",
  };
}
