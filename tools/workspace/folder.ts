/** Moving about in a tree whose contents are hostile, and may change meanwhile. */
import { constants } from "node:fs";
import { chmod, lchown, mkdir, open } from "node:fs/promises";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW } = constants;
/** Linux's flag for a handle that needs no permission on its folder. Node has no name for it. */
const O_PATH = 0o10000000;
const IS_LINUX = process.platform === "linux";
const IS_ROOT = process.getuid?.() === 0;

/** Who owns workspace files and runs commands: Skye's own user, unless that is root. */
export const OWNER = IS_ROOT
  ? { uid: 65532, gid: 65532 }
  : { uid: process.getuid?.() ?? 1000, gid: process.getgid?.() ?? 1000 };

export interface Folder extends AsyncDisposable {
  /** A path to an entry of this very folder, whatever has been moved or linked since it was opened. */
  at(name: string | Buffer): Buffer;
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
