/** Reading and writing single files under a root that they cannot leave. */
import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { lstat, open, rename, rm, writeFile } from "node:fs/promises";
import { ToolError } from "../../agent/tool.ts";
import { absent, codeOf, giveToOwner, openFolder, type Folder } from "./folder.ts";
import { splitPath } from "./paths.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;

export function megabytes(bytes: number): string {
  return `${Number((bytes / 2 ** 20).toPrecision(4))} MB`;
}

function refusal(path: string, error: unknown): unknown {
  const reason = {
    ENOENT: `There is no file ${path}.`,
    ENOTDIR: `${path} leads through something that is not a folder. Links are not followed.`,
    ELOOP: `${path} is a link, and links are not followed.`,
    ENXIO: `${path} is not a regular file.`,
    EISDIR: `${path} is a folder.`,
    EACCES: `The permissions of ${path} forbid that.`,
    ENAMETOOLONG: "That file name is too long.",
    ENOSPC: "The server's disk is full.",
  }[codeOf(error)];
  return reason ? new ToolError(reason) : error;
}

async function withFile<T>(
  root: string,
  path: string,
  create: boolean,
  use: (folder: Folder, name: string) => Promise<T>,
): Promise<T> {
  const { folders, name } = splitPath(path);
  try {
    await using opened = new AsyncDisposableStack();
    let folder = opened.use(await openFolder(Buffer.from(root)));
    for (const part of folders) folder = opened.use(await openFolder(folder.at(part), create));
    return await use(folder, name);
  } catch (error) {
    throw refusal(path, error);
  }
}

export function readInside(root: string, path: string, maxBytes: number): Promise<Buffer> {
  return withFile(root, path, false, async (folder, name) => {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    await using file = await open(folder.at(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const found = await file.stat();
    if (!found.isFile()) {
      throw new ToolError(`${path} is ${found.isDirectory() ? "a folder, " : ""}not a regular file.`);
    }
    if (found.size > maxBytes) throw new ToolError(`${path} is over ${megabytes(maxBytes)}.`);
    return await file.readFile();
  });
}

/** Written aside and renamed, so that a failure keeps the old file and a link is replaced, not followed. */
export function writeInside(root: string, path: string, bytes: Uint8Array, mode?: number): Promise<void> {
  return withFile(root, path, true, async (folder, name) => {
    const old = await lstat(folder.at(name)).catch(absent);
    const draft = folder.at(`.draft-${randomUUID()}`);
    try {
      await writeFile(draft, bytes, { flag: "wx", mode: mode ?? (old?.isFile() ? old.mode & 0o777 : 0o644) });
      await giveToOwner(draft);
      await rename(draft, folder.at(name));
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  });
}
