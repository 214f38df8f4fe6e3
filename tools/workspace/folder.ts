/** Moving about in a tree whose contents are hostile, and may change meanwhile. */
import { constants, type Stats } from "node:fs";
import { chmod, lchown, lstat, mkdir, open, readdir } from "node:fs/promises";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW } = constants;
/** Linux's flag for a handle that needs no permission on its folder. Node has no name for it. */
const O_PATH = 0o10000000;
const IS_LINUX = process.platform === "linux";
const IS_ROOT = process.getuid?.() === 0;

const MAX_DEPTH = 64;
const MAX_SURVEYED = 200_000;
const STATS_AT_ONCE = 64;

/** Who owns workspace files and runs commands: Skye's own user, unless that is root. */
export const OWNER = IS_ROOT
  ? { uid: 65532, gid: 65532 }
  : { uid: process.getuid?.() ?? 1000, gid: process.getgid?.() ?? 1000 };

export interface Folder extends AsyncDisposable {
  /** A path to an entry of this very folder, whatever has been moved or linked since it was opened. */
  at(name: string | Buffer): Buffer;
}

export interface WorkspaceFile {
  /** Relative to the workspace. */
  path: string;
  size: number;
  changedMs: number;
}

export interface Survey {
  /** Regular files only. */
  files: WorkspaceFile[];
  bytes: number;
  /** Entries of every kind; infinite where they are too many or too deep to count. */
  entries: number;
}

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? "";
}

/** A `catch` handler for what is not there, or is not the folder that it was taken for. */
export function absent(error: unknown): undefined {
  if (!["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error))) throw error;
}

export async function giveToOwner(path: string | Buffer): Promise<void> {
  if (IS_ROOT) await lchown(path, OWNER.uid, OWNER.gid);
}

/** Never follows a link. Gives the owner back a folder that a command locked or a restore left to root. */
export async function openFolder(path: Buffer, create = false): Promise<Folder> {
  if (create) {
    await mkdir(path).catch((error: unknown) => {
      if (codeOf(error) !== "EEXIST") throw error;
    });
  }
  const handle = await open(path, (IS_LINUX ? O_PATH : O_RDONLY) | O_DIRECTORY | O_NOFOLLOW);
  // Node has no openat, and a path through the handle does the same.
  const base = IS_LINUX ? Buffer.from(`/proc/self/fd/${handle.fd}`) : path;
  const at = (name: string | Buffer) => Buffer.concat([base, Buffer.from("/"), Buffer.from(name)]);
  try {
    const { mode, uid } = await handle.stat();
    if ((mode & 0o700) !== 0o700) await chmod(base, mode | 0o700);
    if (uid !== OWNER.uid) await giveToOwner(at("."));
  } catch (error) {
    await handle.close();
    throw error;
  }
  return { at, [Symbol.asyncDispose]: () => handle.close() };
}

/** Space that was reserved past a file's end counts too. */
const spaceOf = ({ size, blocks, blksize }: Stats) => Math.max(size, blocks * 512 - blksize);

export async function surveyTree(root: string): Promise<Survey> {
  const survey: Survey = { files: [], bytes: 0, entries: 0 };

  async function visit(location: Buffer, prefix: string, depth: number): Promise<void> {
    await using folder = await openFolder(location);
    // As bytes, or a name that is not UTF-8 would hide its file.
    const names = await readdir(folder.at("."), "buffer");
    survey.entries += names.length;
    if (depth > MAX_DEPTH || survey.entries > MAX_SURVEYED) survey.entries = Infinity;
    while (names.length > 0 && survey.entries < Infinity) {
      const batch = names.splice(-STATS_AT_ONCE);
      const stats = await Promise.all(batch.map((name) => lstat(folder.at(name)).catch(absent)));
      for (const [index, name] of batch.entries()) {
        const found = stats[index];
        const path = prefix + name.toString();
        if (found?.isDirectory()) await visit(folder.at(name), `${path}/`, depth + 1).catch(absent);
        if (!found?.isFile()) continue;
        // Restored from a backup by root, it would be read-only to commands.
        if (found.uid !== OWNER.uid) await giveToOwner(folder.at(name)).catch(absent);
        survey.files.push({ path, size: found.size, changedMs: found.mtimeMs });
        survey.bytes += spaceOf(found);
      }
    }
  }

  await visit(Buffer.from(root), "", 0).catch(absent);
  return survey;
}
