/** Reading and writing single files under a root that they cannot leave. */
import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { lstat, open, rename, rm, writeFile } from "node:fs/promises";
import { ToolError } from "../../agent/tool.ts";
import { chunksOf, readRange, type FileData, type OpenFile } from "../../lib/file-data.ts";
import { absent, codeOf, giveToOwner, openFolder, type Folder } from "./folder.ts";
import { splitPath } from "./paths.ts";
import type { Place } from "./survey.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;

export interface StoredFile extends OpenFile {
  /** Differs after any change to the file. No command can set it back. */
  version: string;
}

export interface NewFile {
  path: string;
  data: FileData;
  mode?: number;
}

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

/** The folder at the end of `folders`. Whatever is opened on the way joins `opened`. */
async function folderOf(
  opened: AsyncDisposableStack,
  root: string,
  folders: (string | Buffer)[],
  create: boolean,
): Promise<Folder> {
  let folder = opened.use(await openFolder(Buffer.from(root), create));
  for (const part of folders) folder = opened.use(await openFolder(folder.at(part), create));
  return folder;
}

export async function openInside(
  root: string,
  { path, exact }: Place,
  maxBytes: number,
): Promise<StoredFile> {
  const parts = splitPath(exact ?? path);
  const bytesOf = (part: string) => Buffer.from(part, exact ? "latin1" : "utf8");
  const name = bytesOf(parts.name);
  await using opened = new AsyncDisposableStack();
  await using cleanup = new AsyncDisposableStack();
  try {
    const folder = await folderOf(opened, root, parts.folders.map(bytesOf), false);
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const file = cleanup.use(await open(folder.at(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    const found = await file.stat();
    if (!found.isFile()) {
      throw new ToolError(`${path} is ${found.isDirectory() ? "a folder, " : ""}not a regular file.`);
    }
    if (found.size > maxBytes) throw new ToolError(`${path} is over ${megabytes(maxBytes)}.`);
    cleanup.move();
    return {
      size: found.size,
      version: [found.ino, found.size, found.ctimeMs].join(),
      read: (start, end) => readRange(file, start, end),
      [Symbol.asyncDispose]: () => file.close(),
    };
  } catch (error) {
    throw refusal(path, error);
  }
}

/**
 * Written aside and renamed, so that a failure keeps the old file and a link is replaced, not followed.
 * Only two short steps add a name to a folder, and `fence` runs those.
 */
export async function writeInside(
  root: string,
  { path, data, mode }: NewFile,
  fence: <T>(step: () => Promise<T>) => Promise<T>,
): Promise<void> {
  const { folders, name } = splitPath(path);
  await using opened = new AsyncDisposableStack();
  try {
    const { file, draft, target } = await fence(async () => {
      const folder = await folderOf(opened, root, folders, true);
      const old = await lstat(folder.at(name)).catch(absent);
      const aside = folder.at(`.draft-${randomUUID()}`);
      const handle = opened.use(await open(aside, "wx", mode ?? (old?.isFile() ? old.mode & 0o777 : 0o644)));
      opened.defer(() => rm(aside, { force: true }));
      await giveToOwner(aside);
      return { file: handle, draft: aside, target: folder.at(name) };
    });
    await writeFile(file, chunksOf(data));
    await fence(() => rename(draft, target));
  } catch (error) {
    throw refusal(path, error);
  }
}
