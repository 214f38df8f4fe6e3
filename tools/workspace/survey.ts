/** Listing and measuring a workspace. */
import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { absent, giveToOwner, openFolder, OWNER, type Folder } from "./folder.ts";
import { MAX_DEPTH } from "./paths.ts";

const MAX_PATH_LENGTH = 1500;
const MAX_SURVEYED = 100_000;
const STATS_AT_ONCE = 64;

export interface WorkspaceFile {
  /** Relative to the workspace. */
  path: string;
  size: number;
  changedMs: number;
}

export interface Survey {
  /** The regular files that a path can name. */
  files: WorkspaceFile[];
  /** Links, pipes, files whose names are not text, and folders that were not, or not wholly, looked into. */
  others: string[];
  bytes: number;
  /** Entries of every kind. */
  entries: number;
  /** Some entries lie too deep or are too many, and were not counted. */
  isPartial: boolean;
}

/** Space that was reserved past a file's end counts too. */
const spaceOf = ({ size, blocks, blksize }: Stats) => Math.max(size, blocks * 512 - blksize);

/** `takeTurn` is awaited before each batch of entries, so that many walks at once do not crowd the process. */
export async function surveyTree(root: string, takeTurn: () => Promise<Disposable>): Promise<Survey> {
  const survey: Survey = { files: [], others: [], bytes: 0, entries: 0, isPartial: false };

  function passOver(folderPath: string): void {
    survey.isPartial = true;
    survey.others.push(folderPath || "./");
  }

  async function statsOf(folder: Folder, names: Buffer[]): Promise<(Stats | undefined)[]> {
    using _turn = await takeTurn();
    return await Promise.all(names.map((name) => lstat(folder.at(name)).catch(absent)));
  }

  async function visit(location: Buffer, prefix: string, depth: number, isNamed: boolean): Promise<void> {
    if (depth > MAX_DEPTH || prefix.length > MAX_PATH_LENGTH) return passOver(prefix);
    await using folder = await openFolder(location);
    // As bytes, or a name that is not UTF-8 would hide its file.
    const names = await readdir(folder.at("."), "buffer");
    // Files first, so that one endless folder does not hide its neighbours.
    const folders: Buffer[] = [];
    while (names.length > 0) {
      if (survey.entries >= MAX_SURVEYED) return passOver(prefix);
      const batch = names.splice(-STATS_AT_ONCE);
      survey.entries += batch.length;
      for (const [index, found] of (await statsOf(folder, batch)).entries()) {
        const name = batch[index]!;
        if (!found) continue;
        if (found.isDirectory()) {
          folders.push(name);
          continue;
        }
        const path = prefix + name.toString();
        if (found.isFile() && isNamed && isUtf8(name))
          survey.files.push({ path, size: found.size, changedMs: found.mtimeMs });
        else survey.others.push(path);
        if (!found.isFile()) continue;
        // Restored from a backup by root, it would be read-only to commands.
        if (found.uid !== OWNER.uid) await giveToOwner(folder.at(name)).catch(absent);
        survey.bytes += spaceOf(found);
      }
    }
    for (const name of folders) {
      const path = `${prefix}${name.toString()}/`;
      await visit(folder.at(name), path, depth + 1, isNamed && isUtf8(name)).catch(absent);
    }
  }

  await visit(Buffer.from(root), "", 0, true).catch(absent);
  return survey;
}
