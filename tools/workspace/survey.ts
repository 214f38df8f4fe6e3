/** Listing and measuring a workspace. */
import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { giveWay } from "../../lib/bulk-work.ts";
import { absent, giveToOwner, openFolder, OWNER, type Folder } from "./folder.ts";
import { MAX_DEPTH } from "./paths.ts";

/** All paths together. They are held in memory, and fit 50,000 files with 200 characters each. */
const MAX_NAMES_LENGTH = 10_000_000;
/** Entries past which a survey is large enough to count in the process's memory. */
export const LONG_WALK = 3000;
const MAX_SURVEYED = 100_000;
const STATS_AT_ONCE = 64;

export interface Place {
  /** Relative to the workspace. In a name that is not UTF-8, bytes are written as `%E9`. */
  path: string;
  /** Where there is such a name, the path's own bytes, one to a character. */
  exact?: string;
}

export interface Turns {
  forBatch(): Promise<Disposable>;
  forLongWalk(): Promise<Disposable>;
}

export interface WorkspaceFile extends Place {
  size: number;
  changedMs: number;
}

export interface Survey {
  /** Regular files only. */
  files: WorkspaceFile[];
  /** Links, pipes, and folders that were not, or not wholly, looked into. */
  others: string[];
  bytes: number;
  /** Entries of every kind. */
  entries: number;
  /** Some entries lie too deep, or are too many or too long-named, and were not counted. */
  isPartial: boolean;
}

function placeIn({ path, exact }: Place, name: Buffer): Place {
  const bytes = name.toString("latin1");
  const isText = isUtf8(name);
  const escape = (byte: string) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`;
  const shown = isText ? name.toString() : bytes.replace(/[\x80-\xff]/g, escape);
  const join = (folder: string, last: string) => (folder ? `${folder}/${last}` : last);
  if (isText && !exact) return { path: join(path, shown) };
  return { path: join(path, shown), exact: join(exact ?? Buffer.from(path).toString("latin1"), bytes) };
}

/** Space that was reserved past a file's end counts too. */
const spaceOf = ({ size, blocks, blksize }: Stats) => Math.max(size, blocks * 512 - blksize);

/** `turns` keep many walks at once from crowding the process. */
export async function surveyTree(root: string, turns: Turns): Promise<Survey> {
  const survey: Survey = { files: [], others: [], bytes: 0, entries: 0, isPartial: false };
  using held = new DisposableStack();
  let isLong = false;
  let namesLength = 0;

  async function statsOf(folder: Folder, names: Buffer[]): Promise<(Stats | undefined)[]> {
    using _turn = await turns.forBatch();
    if (survey.entries > STATS_AT_ONCE) await giveWay();
    return await Promise.all(names.map((name) => lstat(folder.at(name)).catch(absent)));
  }

  async function note(folder: Folder, name: Buffer, found: Stats, place: Place): Promise<void> {
    const { path, exact } = placeIn(place, name);
    namesLength += path.length;
    if (!found.isFile()) return void survey.others.push(path);
    // Restored from a backup by root, it would be read-only to commands.
    if (found.uid !== OWNER.uid) await giveToOwner(folder.at(name)).catch(absent);
    survey.files.push({ path, exact, size: found.size, changedMs: found.mtimeMs });
    survey.bytes += spaceOf(found);
  }

  function passOver({ path }: Place): void {
    survey.isPartial = true;
    survey.others.push(`${path || "."}/`);
  }

  async function visit(location: Buffer, place: Place, depth: number): Promise<void> {
    if (depth > MAX_DEPTH) return passOver(place);
    await using folder = await openFolder(location);
    // As bytes, or a name that is not UTF-8 would hide its file.
    const names = await readdir(folder.at("."), "buffer");
    if (!isLong && survey.entries + names.length > LONG_WALK) {
      isLong = true;
      held.use(await turns.forLongWalk());
    }
    // Files first, so that one endless folder does not hide its neighbours.
    const folders: Buffer[] = [];
    while (names.length > 0) {
      if (survey.entries >= MAX_SURVEYED || namesLength > MAX_NAMES_LENGTH) return passOver(place);
      const batch = names.splice(-STATS_AT_ONCE);
      survey.entries += batch.length;
      for (const [index, found] of (await statsOf(folder, batch)).entries()) {
        if (found?.isDirectory()) folders.push(batch[index]!);
        else if (found) await note(folder, batch[index]!, found, place);
      }
    }
    for (const name of folders) await visit(folder.at(name), placeIn(place, name), depth + 1).catch(absent);
  }

  await visit(Buffer.from(root), { path: "" }, 0).catch(absent);
  return survey;
}
