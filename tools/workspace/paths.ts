import { posix } from "node:path";
import { ToolError } from "../../agent/tool.ts";

/** Where a workspace is, to the model and in a container. */
export const MOUNT = "/workspace";

export const MAX_DEPTH = 64;
const MAX_NAME_BYTES = 200;

export function splitPath(path: string): { folders: string[]; name: string } {
  const [, root, ...folders] = posix.resolve(MOUNT, path).split("/");
  const name = folders.pop();
  if (`/${root}` !== MOUNT || !name || path.includes("\0")) {
    throw new ToolError(`${path} is not a file in ${MOUNT}.`);
  }
  if (folders.length > MAX_DEPTH) throw new ToolError(`A path may have at most ${MAX_DEPTH} folders.`);
  return { folders, name };
}

/** A name that someone chose, as one visible file name. Later copies are numbered. */
export function safeName(chosen: string, copy: number): string {
  const cleaned = chosen
    .toWellFormed()
    .normalize()
    .replace(/[\\/<>\p{Cc}\p{Cf}]/gu, "_")
    .replace(/^[.\s-]+/, "")
    .trim();
  const extension = /\.(tar\.)?\w{1,10}$/.exec(cleaned)?.[0] ?? "";
  const stem = cleaned.slice(0, cleaned.length - extension.length) || "file";
  const { read } = new TextEncoder().encodeInto(stem, new Uint8Array(MAX_NAME_BYTES));
  return stem.slice(0, read) + (copy > 1 ? ` (${copy})` : "") + extension;
}
