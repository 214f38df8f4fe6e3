import { execFile } from "node:child_process";
import { lstat, mkdir, readdir, utimes } from "node:fs/promises";
import { join, posix } from "node:path";
import { promisify } from "node:util";
import { ToolError } from "../../agent/tool.ts";
import type { Db } from "../../db/database.ts";
import { forgetSize, recordSize, totalSize } from "../../db/workspaces.ts";
import type { ToolSettings } from "../settings.ts";
import { megabytes, readInside, writeInside } from "./files.ts";
import { absent, openFolder, surveyTree, type Survey } from "./folder.ts";
import { MOUNT, safeName } from "./paths.ts";

/**
 * The scopes' files. A path is what the model knows: relative, or under `/workspace`.
 * Whoever opens or deletes files holds the scope's chat lock. Refusals are `ToolError`s.
 */
export interface Workspaces {
  read(scopeId: number, path: string, maxBytes: number): Promise<Buffer>;
  /** Makes folders as needed, and replaces what is there. Returns the path under `/workspace`. */
  write(scopeId: number, path: string, bytes: Uint8Array): Promise<string>;
  /** `write` for several files, which all fit or are all refused. */
  writeAll(scopeId: number, files: { path: string; bytes: Uint8Array }[], mode?: number): Promise<void>;
  /** Stores a file under a safe form of `name` that is not taken. Returns the path under `/workspace`. */
  save(scopeId: number, name: string, bytes: Uint8Array): Promise<string>;
  /** Lists the regular files and adds up their size. It does not count as use. */
  survey(scopeId: number): Promise<Survey>;
  /** Deletes the workspace, whatever is in it. */
  remove(scopeId: number): Promise<void>;
  /** Makes the workspace as needed, and counts as use. */
  create(scopeId: number): Promise<void>;
  /** Waits until no earlier command runs there. */
  settle(scopeId: number): Promise<void>;
  /** Lets the sandbox, which is built on the workspaces, say how that is done. */
  settleWith(endCommands: (scopeId: number) => Promise<void>): void;
  /** The size that it may reach under both limits. */
  ceiling(scopeId: number): Promise<number>;
  /** In milliseconds; undefined where there is no workspace. */
  times(scopeId: number): Promise<{ usedAt: number; expiresAt: number } | undefined>;
  /** The scopes that have a workspace. */
  scopes(): Promise<number[]>;
}

export const MAX_ENTRIES = 50_000;
const DAY_MS = 86_400_000;
const REMOVE_TIMEOUT_MS = 300_000;

const run = promisify(execFile);

export function createWorkspaces(needs: { db: Db; settings: Pick<ToolSettings, "workspaces"> }): Workspaces {
  const { db } = needs;
  const { dir, ttlDays, maxBytes, totalMaxBytes } = needs.settings.workspaces;
  const rootOf = (scopeId: number) => join(dir, String(scopeId));
  let settle = async (_scopeId: number) => {};

  const touch = (scopeId: number) => utimes(rootOf(scopeId), new Date(), new Date()).catch(absent);
  const ceiling = async (scopeId: number) =>
    Math.min(maxBytes, totalMaxBytes - (await totalSize(db, scopeId)));

  async function create(scopeId: number): Promise<void> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await using _root = await openFolder(Buffer.from(rootOf(scopeId)), true);
    await touch(scopeId);
  }

  const writeAll: Workspaces["writeAll"] = async (scopeId, files, mode) => {
    await settle(scopeId);
    await create(scopeId);
    const [before, limit] = await Promise.all([surveyTree(rootOf(scopeId)), ceiling(scopeId)]);
    const sizes = new Map(before.files.map(({ path, size }) => [`${MOUNT}/${path}`, size]));
    let growth = 0;
    for (const { path, bytes } of files)
      growth += bytes.length - (sizes.get(posix.resolve(MOUNT, path)) ?? 0);
    if (growth > 0 && (before.bytes + growth > limit || before.entries >= MAX_ENTRIES)) {
      throw new ToolError(fullMessage(limit, maxBytes));
    }
    for (const { path, bytes } of files) await writeInside(rootOf(scopeId), path, bytes, mode);
    await recordSize(db, scopeId, before.bytes + growth);
  };

  async function write(scopeId: number, path: string, bytes: Uint8Array): Promise<string> {
    await writeAll(scopeId, [{ path, bytes }]);
    return posix.resolve(MOUNT, path);
  }

  // One at a time, or two files that are saved together could choose the same name and the same room.
  const saving = new Map<number, Promise<unknown>>();

  async function saveNext(scopeId: number, name: string, bytes: Uint8Array): Promise<string> {
    await create(scopeId);
    for (let copy = 1; ; copy++) {
      const path = safeName(name, copy);
      if (!(await lstat(join(rootOf(scopeId), path)).catch(absent))) return write(scopeId, path, bytes);
    }
  }

  return {
    write,
    writeAll,
    create,
    ceiling,
    settle: (scopeId) => settle(scopeId),
    settleWith: (endCommands) => void (settle = endCommands),
    survey: (scopeId) => surveyTree(rootOf(scopeId)),
    async read(scopeId, path, maxBytes) {
      await Promise.all([settle(scopeId), touch(scopeId)]);
      return readInside(rootOf(scopeId), path, maxBytes);
    },
    save(scopeId, name, bytes) {
      const next = () => saveNext(scopeId, name, bytes);
      const saved: Promise<string> = (saving.get(scopeId)?.then(next, next) ?? next()).finally(
        () => saving.get(scopeId) === saved && saving.delete(scopeId),
      );
      saving.set(scopeId, saved);
      return saved;
    },
    async remove(scopeId) {
      await settle(scopeId);
      // Unlike `fs.rm`, these cope with locked folders and with trees deeper than a path can name.
      const options = { timeout: REMOVE_TIMEOUT_MS };
      const remove = () => run("rm", ["-rf", rootOf(scopeId)], options);
      await remove().catch(() =>
        run("chmod", ["-R", "u+rwx", rootOf(scopeId)], options).then(remove, remove),
      );
      await forgetSize(db, scopeId);
    },
    async times(scopeId) {
      const found = await lstat(rootOf(scopeId)).catch(absent);
      // A command can set the first of these to any date, but not the second.
      const usedAt = found && Math.min(found.mtimeMs, found.ctimeMs);
      return usedAt === undefined ? undefined : { usedAt, expiresAt: usedAt + ttlDays * DAY_MS };
    },
    async scopes() {
      return ((await readdir(dir).catch(absent)) ?? []).filter((name) => /^\d{1,15}$/.test(name)).map(Number);
    },
  };
}

export function fullMessage(ceiling: number, maxBytes: number): string {
  const cause =
    ceiling < maxBytes
      ? "The server's space for workspaces is full"
      : `The workspace is full (its limit is ${megabytes(maxBytes)} and ${MAX_ENTRIES} files)`;
  return `${cause}. Delete files to make room; the person can also clear it with /workspace.`;
}
