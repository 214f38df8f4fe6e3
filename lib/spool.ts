import { randomUUID } from "node:crypto";
import { mkdir, open, unlink, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { readRange, type OpenFile } from "./file-data.ts";

const IN_MEMORY_BYTES = 2 ** 18;

/**
 * Bytes on their way somewhere. Past a small size they lie in a file without a name,
 * so that neither a crash nor `/erase` has anything to clear up.
 */
export class Spool implements OpenFile {
  size = 0;
  #dir: string;
  #held: Uint8Array[] = [];
  #file: FileHandle | undefined;

  /** `dir` has to be on a real disk: the system's temporary folder is often memory. */
  constructor(dir: string) {
    this.#dir = dir;
  }

  /** One call at a time. */
  async append(bytes: Uint8Array): Promise<void> {
    this.size += bytes.length;
    this.#held.push(bytes);
    if (this.size <= IN_MEMORY_BYTES) return;
    if (!this.#file) {
      const path = join(this.#dir, `.spool-${randomUUID()}`);
      await mkdir(this.#dir, { recursive: true, mode: 0o700 });
      this.#file = await open(path, "ax+", 0o600);
      await unlink(path);
    }
    const held = this.#held.splice(0);
    await this.#file.appendFile(held.length === 1 ? bytes : Buffer.concat(held));
  }

  async appendAll(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> {
    for await (const chunk of chunks) await this.append(chunk);
  }

  async read(start: number, end: number): Promise<Buffer> {
    return this.#file ? readRange(this.#file, start, end) : Buffer.concat(this.#held).subarray(start, end);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#file?.close();
  }
}

/** A spool of all the chunks. If they fail, nothing is left open. */
export async function spoolOf(dir: string, chunks: AsyncIterable<Uint8Array>): Promise<Spool> {
  await using cleanup = new AsyncDisposableStack();
  const spool = cleanup.use(new Spool(dir));
  await spool.appendAll(chunks);
  cleanup.move();
  return spool;
}
