/**
 * Bytes on their way somewhere. Past a small size they lie in a file without a name,
 * so that neither a crash nor `/erase` has anything to clear up.
 */
import { randomUUID } from "node:crypto";
import { mkdir, open, unlink, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { giveWay } from "./bulk-work.ts";
import { readRange, type OpenFile } from "./file-data.ts";
import { createTurnstile } from "./turnstile.ts";

export interface Spool extends OpenFile {
  /** One call at a time, and none during a read. */
  append(bytes: Uint8Array): Promise<void>;
}

export interface Spools {
  create(scopeId: number): Spool;
  /** A spool of all the chunks. If they fail, nothing is left open. */
  of(scopeId: number, chunks: AsyncIterable<Uint8Array>): Promise<Spool>;
}

const IN_MEMORY_BYTES = 2 ** 17;

/** `dir` has to be on a real disk: the system's temporary folder is often memory. */
export function createSpools(dir: string): Spools {
  // This also paces the sources, a hundred of which would otherwise fill every round of the event loop.
  const writing = createTurnstile({ capacity: 2, perChat: 1 });

  async function openNameless(): Promise<FileHandle> {
    const path = join(dir, `.spool-${randomUUID()}`);
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const file = await open(path, "ax+", 0o600);
    await unlink(path);
    return file;
  }

  function create(scopeId: number): Spool {
    let file: FileHandle | undefined;
    let written = 0;
    /** The bytes after those written. */
    let held: Uint8Array[] = [];
    const spool: Spool = {
      size: 0,
      async append(bytes) {
        spool.size += bytes.length;
        held.push(bytes);
        if (spool.size - written <= IN_MEMORY_BYTES) return;
        using _turn = await writing.enter(scopeId, 1);
        await giveWay();
        file ??= await openNameless();
        written += (await file.writev(held)).bytesWritten;
        held = [];
        if (written < spool.size) throw Object.assign(new Error("The disk is full"), { code: "ENOSPC" });
      },
      async read(start, end) {
        if (file && end <= written) return readRange(file, start, end);
        const head = file && start < written ? [await readRange(file, start, written)] : [];
        const from = head.length > 0 ? start : written;
        return Buffer.concat([...head, ...held]).subarray(start - from, end - from);
      },
      [Symbol.asyncDispose]: async () => file?.close(),
    };
    return spool;
  }

  return {
    create,
    async of(scopeId, chunks) {
      await using cleanup = new AsyncDisposableStack();
      const spool = cleanup.use(create(scopeId));
      for await (const chunk of chunks) await spool.append(chunk);
      cleanup.move();
      return spool;
    },
  };
}
