/** Dividing an export into zips that Telegram takes, and writing one. */
import { once } from "node:events";
import { Readable } from "node:stream";
import { giveWay } from "../../lib/bulk-work.ts";
import { chunksOf, sliceOf } from "../../lib/file-data.ts";
import type { ExportEntry } from "./entries.ts";

/** Telegram takes 50 MB, and data that is already compressed does not shrink. */
const PART_BYTES = 45_000_000;
/** The library's time grows with the square of a zip's entries. */
const PART_ENTRIES = 10_000;
const ENTRY_OVERHEAD_BYTES = 160;
const COMPRESSED = /\.(png|jpe?g|webp|gif|zip|gz|docx|xlsx|pptx|pdf|ogg|mp[34]|\d{3})$/i;
/** Anything smaller takes more time to compress than its few bytes are worth. */
const MIN_COMPRESSED_BYTES = 512;

function piecesOf(whole: ExportEntry): ExportEntry[] {
  if (whole.size <= PART_BYTES) return [whole];
  return Array.from({ length: Math.ceil(whole.size / PART_BYTES) }, (_, index) => {
    const start = index * PART_BYTES;
    const size = Math.min(PART_BYTES, whole.size - start);
    return {
      path: `${whole.path}.${String(index + 1).padStart(3, "0")}`,
      size,
      async open() {
        const file = await whole.open();
        return (
          file && { ...sliceOf(file, start, size), [Symbol.asyncDispose]: () => file[Symbol.asyncDispose]() }
        );
      },
    };
  });
}

/** A piece's name, or an escaped one, may be another file's too. The first keeps it. */
function withOwnPaths(entries: ExportEntry[]): ExportEntry[] {
  const taken = new Set<string>();
  return entries.map((entry) => {
    let { path } = entry;
    for (let copy = 2; taken.has(path); copy++) path = `${entry.path} (${copy})`;
    taken.add(path);
    return path === entry.path ? entry : { ...entry, path };
  });
}

export function divide(entries: ExportEntry[]): ExportEntry[][] {
  const parts: ExportEntry[][] = [];
  let room = 0;
  for (const entry of withOwnPaths(entries.flatMap(piecesOf))) {
    const bytes = entry.size + 2 * Buffer.byteLength(entry.path) + ENTRY_OVERHEAD_BYTES;
    if (bytes > room || parts.at(-1)!.length >= PART_ENTRIES) {
      parts.push([]);
      room = PART_BYTES;
    }
    parts.at(-1)!.push(entry);
    room -= bytes;
  }
  return parts;
}

/** One file is open at a time. */
export async function zipOf(entries: Iterable<ExportEntry>, signal: AbortSignal): Promise<Readable> {
  const { ZipFile } = await import("yazl");
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  const ended = new AbortController();
  const fail = (error: Error) => void output.destroy(error);
  zip.on("error", fail);
  output.on("close", () => ended.abort());

  async function fill(): Promise<void> {
    for (const entry of entries) {
      signal.throwIfAborted();
      await giveWay();
      await using file = await entry.open();
      if (!file) continue;
      const content = Readable.from(chunksOf(file), { objectMode: false });
      const isWorthIt = file.size >= MIN_COMPRESSED_BYTES && !COMPRESSED.test(entry.path);
      zip.addReadStream(content, entry.path, { compressionLevel: isWorthIt ? 3 : 0 });
      await once(content, "end", { signal: ended.signal });
    }
    zip.end();
  }

  fill().catch(fail);
  return output;
}
