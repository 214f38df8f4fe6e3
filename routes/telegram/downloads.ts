/** Getting a file from Telegram onto disk, through its bad spells. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Work } from "../../agent/work.ts";
import { COPIES_IN_A_REQUEST, STREAM_BYTES } from "../../lib/byte-budget.ts";
import { readAll, type OpenFile } from "../../lib/file-data.ts";
import type { Edge } from "../edge.ts";
import { backoffMs, TelegramOutage, TelegramRefusal } from "./client.ts";

/** How long one file may hold up its chat while the rest of Telegram works. */
const PATIENCE_MS = 120_000;
/** A file that Telegram does not have may turn up within seconds, but seldom later. */
const TRIES_FOR_MISSING = 6;

async function tryOnce(edge: Edge, scopeId: number, fileId: string, signal: AbortSignal): Promise<OpenFile> {
  using _share = await edge.bytes.take(scopeId, STREAM_BYTES, signal);
  return await edge.spools.of(scopeId, edge.telegram.download(fileId, signal));
}

/** The caller closes the file. A longer wait is thrown as a `TelegramOutage`, which postpones the job. */
export async function fetchFile(
  edge: Edge,
  scopeId: number,
  fileId: string,
  signal: AbortSignal,
): Promise<OpenFile | "tooBig" | "gone"> {
  const deadline = performance.now() + Math.min(PATIENCE_MS, edge.assistant.maxTurnMs / 2);
  for (let failures = 1; ; failures++) {
    try {
      return await tryOnce(edge, scopeId, fileId, signal);
    } catch (error) {
      if (!(error instanceof TelegramOutage || error instanceof TelegramRefusal)) throw error;
      const isRefusal = error instanceof TelegramRefusal;
      if (isRefusal && !error.says(/temporarily/i)) return error.says(/too big/i) ? "tooBig" : "gone";
      if ((isRefusal || error.detail === 404) && failures >= TRIES_FOR_MISSING) return "gone";
      const waitMs = backoffMs(failures, error);
      if (performance.now() + waitMs > deadline) {
        if (!isRefusal && error.retryAfterMs > 0) throw error;
        // If this goes through, the fault is the file's own.
        await edge.telegram.call("getMe", undefined, { signal });
        return "gone";
      }
      await sleep(waitMs, null, { signal });
    }
  }
}

/** For a command's upload, whose size the command has checked. Undefined where Telegram will not give it. */
export async function withUpload<T>(
  edge: Edge,
  { scope, signal }: Work,
  fileId: string,
  use: (bytes: Buffer) => Promise<T>,
): Promise<T | undefined> {
  const fetched = await fetchFile(edge, scope.id, fileId, signal);
  if (typeof fetched === "string") return undefined;
  await using file = fetched;
  using _share = await edge.bytes.take(scope.id, file.size * COPIES_IN_A_REQUEST, signal);
  return await use(await readAll(file));
}
