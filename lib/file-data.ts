/** A file's bytes, wherever they lie, to be read a piece at a time. */
import { createHash } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import { giveWay } from "./bulk-work.ts";

export interface FileData {
  size: number;
  /** `end` is at most `size`. */
  read(start: number, end: number): Promise<Buffer>;
}

export interface OpenFile extends FileData, AsyncDisposable {}

const CHUNK_BYTES = 2 ** 18;

async function nothingToClose(): Promise<void> {}

export function dataOf(bytes: Buffer): OpenFile {
  return {
    size: bytes.length,
    read: async (start, end) => bytes.subarray(start, end),
    [Symbol.asyncDispose]: nothingToClose,
  };
}

/** Closing a slice leaves the whole open. */
export function sliceOf(data: FileData, from: number, size: number): OpenFile {
  return {
    size,
    read: (start, end) => data.read(from + start, from + end),
    [Symbol.asyncDispose]: nothingToClose,
  };
}

export async function readRange(handle: FileHandle, start: number, end: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(end - start);
  for (let filled = 0; filled < bytes.length;) {
    const { bytesRead } = await handle.read(bytes, filled, bytes.length - filled, start + filled);
    if (bytesRead === 0) throw new Error("A file shrank while it was being read");
    filled += bytesRead;
  }
  return bytes;
}

export async function* chunksOf(data: FileData): AsyncGenerator<Buffer> {
  for (let at = 0; at < data.size; at += CHUNK_BYTES) {
    if (at > 0) await giveWay();
    yield await data.read(at, Math.min(at + CHUNK_BYTES, data.size));
  }
}

/** Only for what is known to be small, or has its share of the byte budget. */
export function readAll(data: FileData): Promise<Buffer> {
  return data.read(0, data.size);
}

export function headOf(data: FileData, size = 64): Promise<Buffer> {
  return data.read(0, Math.min(size, data.size));
}

export async function hashOf(data: FileData): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunksOf(data)) hash.update(chunk);
  return hash.digest("hex");
}
