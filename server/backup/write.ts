/** Filling an archive. Workspaces are hostile, and may change meanwhile. */
import { isUtf8 } from "node:buffer";
import { constants, type Stats } from "node:fs";
import { lstat, open, readdir, readlink, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Header, Pack } from "tar-stream";
import type { Snapshot } from "../../db/dump.ts";
import type { WorkspaceSettings } from "../../tools/settings.ts";
import { absent, codeOf, openFolder } from "../../tools/workspace/folder.ts";
import type { ExactNames } from "./format.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;
/** Tar needs a size up front, so a table goes in pieces. */
const PIECE_BYTES = 8 * 2 ** 20;
const READ_BYTES = 2 ** 18;
const MAX_DEPTH = 64;

type Heading = Partial<Header> & { name: string };

export function addEntry(pack: Pack, header: Heading, bytes: Buffer = Buffer.alloc(0)): Promise<void> {
  return new Promise((resolve, reject) => {
    const done = (error?: Error | null) => (error ? reject(error) : resolve());
    pack.entry({ mode: 0o600, ...header }, bytes, done).on("error", reject);
  });
}

export async function addTables(pack: Pack, snapshot: Snapshot): Promise<void> {
  for (const table of snapshot.contents.tables) {
    let [pending, size, count] = [[] as Buffer[], 0, 0];
    const flush = () => addEntry(pack, { name: `database/${table}/${count++}` }, Buffer.concat(pending));
    for await (const chunk of snapshot.rowsOf(table) as AsyncIterable<Buffer>) {
      pending.push(chunk);
      if ((size += chunk.length) < PIECE_BYTES) continue;
      await flush();
      [pending, size] = [[], 0];
    }
    await flush();
  }
}

/** Exactly `size` bytes, even of a file that shrinks or grows. */
async function* contentOf(file: FileHandle, size: number): AsyncIterable<Buffer> {
  for (let at = 0; at < size; at += READ_BYTES) {
    const bytes = Buffer.alloc(Math.min(READ_BYTES, size - at));
    await file.read(bytes, 0, bytes.length, at);
    yield bytes;
  }
}

function headingOf(path: Buffer, { mode, mtime }: Stats, link?: Buffer): Heading {
  const pax: ExactNames = {
    "SKYE.path": path.toString("base64"),
    "SKYE.link": link?.toString("base64") ?? "",
  };
  return {
    name: path.toString(),
    linkname: link?.toString(),
    mode: mode & 0o777,
    // A command can set a date that tar cannot hold.
    mtime: new Date(Math.min(Math.max(mtime.getTime() || 0, 0), Date.now())),
    pax: isUtf8(path) && (!link || isUtf8(link)) ? undefined : pax,
  };
}

/** Returns how many entries were left out. Links are saved as links, and never followed. */
async function addWorkspace(pack: Pack, settings: WorkspaceSettings, id: string): Promise<number> {
  let leftOut = 0;
  function leaveOut(): void {
    leftOut++;
  }
  // Holes and hard links take no space, so without a bound one command could make a backup endless.
  let unstoredBytes = 0;

  async function addFile(location: Buffer, path: Buffer): Promise<void> {
    // Without O_NONBLOCK, a pipe put in the file's place would wait for a writer.
    await using file = await open(location, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const found = await file.stat();
    const { size, blocks, nlink } = found;
    const unstored = Math.max(0, size - (blocks * 512) / Math.max(1, nlink));
    if (!found.isFile() || (unstored > 0 && unstoredBytes + unstored > settings.maxBytes)) return leaveOut();
    unstoredBytes += unstored;
    const entry = pack.entry({ ...headingOf(path, found), size });
    await pipeline(contentOf(file, size), entry as unknown as NodeJS.WritableStream);
  }

  async function add(location: Buffer, path: Buffer, depth: number): Promise<void> {
    const found = await lstat(location);
    if (found.isFile()) return addFile(location, path);
    if (found.isSymbolicLink()) {
      const link = await readlink(location, "buffer");
      return addEntry(pack, { ...headingOf(path, found, link), type: "symlink" });
    }
    if (!found.isDirectory() || depth > MAX_DEPTH) return leaveOut();
    await using folder = await openFolder(location);
    await addEntry(pack, { ...headingOf(path, found), type: "directory" });
    for (const name of await readdir(folder.at("."), "buffer")) {
      await add(folder.at(name), Buffer.concat([path, Buffer.from("/"), name]), depth + 1).catch(skip);
    }
  }

  /** For an entry that a command locked, removed, or swapped for one of another kind. */
  function skip(error: unknown): void {
    if (["EACCES", "ENXIO", "EINVAL"].includes(codeOf(error))) leaveOut();
    else absent(error);
  }

  await add(Buffer.from(join(settings.dir, id)), Buffer.from(`workspaces/${id}`), 0).catch(absent);
  return leftOut;
}

export async function workspaceIds(dir: string): Promise<string[]> {
  return ((await readdir(dir).catch(absent)) ?? []).filter((name) => /^\d+$/.test(name));
}

/** Returns how many there were. */
export async function addWorkspaces(pack: Pack, settings: WorkspaceSettings): Promise<number> {
  const ids = await workspaceIds(settings.dir);
  for (const id of ids) {
    const leftOut = await addWorkspace(pack, settings, id);
    if (leftOut > 0)
      console.error(`Workspace ${id}: left out ${leftOut} special, locked or oversized entries.`);
  }
  return ids.length;
}
