import { execFile } from "node:child_process";
import { lstat, mkdir, readdir, utimes } from "node:fs/promises";
import { join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ToolError } from "../../agent/tool.ts";
import { underClaim } from "../../db/claims.ts";
import type { Db } from "../../db/database.ts";
import type { Claim } from "../../db/jobs.ts";
import { forgetSize, recordSize, totalSize } from "../../db/workspaces.ts";
import type { FileData } from "../../lib/file-data.ts";
import { createTurnstile } from "../../lib/turnstile.ts";
import type { ToolSettings } from "../settings.ts";
import { megabytes, openInside, writeInside, type NewFile, type StoredFile } from "./files.ts";
import { absent, openFolder } from "./folder.ts";
import { MAX_DEPTH, MOUNT, safeName } from "./paths.ts";
import { surveyTree, type Place, type Survey } from "./survey.ts";

/**
 * The scopes' files. A path is what the model knows: relative, or under `/workspace`. Whoever opens or deletes
 * files holds the scope's chat lock, and whoever adds any has a claim that still holds. Refusals are `ToolError`s.
 */
export interface Workspaces {
  open(scopeId: number, file: string | Place, maxBytes: number): Promise<StoredFile>;
  /** Makes folders as needed, and replaces what is there. Returns the path under `/workspace`. */
  write(claim: Claim, path: string, data: FileData): Promise<string>;
  /** `write` for several files, which all fit or are all refused. */
  writeAll(claim: Claim, files: NewFile[]): Promise<void>;
  /** Stores a file under a safe form of `name` that is not taken. Returns the path under `/workspace`. */
  save(claim: Claim, name: string, data: FileData): Promise<string>;
  /** Lists the files and adds up their size. It does not count as use. */
  survey(this: void, scopeId: number): Promise<Survey>;
  /** `survey` for showing to people: those who ask together share one walk. Undefined if it takes over a few seconds. */
  glance(this: void, scopeId: number): Promise<Survey | undefined>;
  /** Deletes the workspace, whatever is in it. */
  remove(scopeId: number): Promise<void>;
  /** Makes the workspace as needed, and counts as use. */
  create(claim: Claim): Promise<void>;
  /** Counts as use, where there is a workspace. */
  touch(scopeId: number): Promise<void>;
  /** Waits until no earlier command runs there. */
  settle(scopeId: number): Promise<void>;
  /** Lets the sandbox, which is built on the workspaces, say how that is done. */
  settleWith(endCommands: (scopeId: number) => Promise<void>): void;
  /** The size that it may reach under both limits. */
  ceiling(scopeId: number): Promise<number>;
  /** When it was last used, in milliseconds; undefined where there is no workspace. */
  usedAt(scopeId: number): Promise<number | undefined>;
  /** The scopes that have a workspace. */
  scopes(): Promise<number[]>;
}

export const MAX_ENTRIES = 50_000;
export const UNMEASURED = `The workspace counts as full: it has too many files, very long paths, or folders over ${MAX_DEPTH} deep. Delete those; the person can also clear it with /workspace.`;
const GLANCE_MS = 5000;
const REMOVE_TIMEOUT_MS = 300_000;

const run = promisify(execFile);

export function createWorkspaces(needs: { db: Db; settings: Pick<ToolSettings, "workspaces"> }): Workspaces {
  const { db } = needs;
  const { dir, maxBytes, totalMaxBytes } = needs.settings.workspaces;
  const rootOf = (scopeId: number) => join(dir, String(scopeId));
  // One at a time, or two files that are written together could choose the same name and the same room.
  const writing = createTurnstile({ capacity: Infinity, perChat: 1 });
  const batches = createTurnstile({ capacity: 2, perChat: 1 });
  const longWalks = createTurnstile({ capacity: 2, perChat: 1 });
  const glances = new Map<number, Promise<Survey>>();
  let settle = async (_scopeId: number) => {};

  const makeVolume = () => mkdir(dir, { recursive: true, mode: 0o700 });
  const touch = (scopeId: number) => utimes(rootOf(scopeId), new Date(), new Date()).catch(absent);
  const survey = (scopeId: number) =>
    surveyTree(rootOf(scopeId), {
      forBatch: () => batches.enter(scopeId, 1),
      forLongWalk: () => longWalks.enter(scopeId, 1),
    });
  const ceiling = async (scopeId: number) =>
    Math.min(maxBytes, totalMaxBytes - (await totalSize(db, scopeId)));

  /** The workspace's size once it has the files. Throws if they do not fit. */
  async function sizeWith(scopeId: number, files: NewFile[]): Promise<number> {
    const [before, limit] = await Promise.all([survey(scopeId), ceiling(scopeId)]);
    const targets = new Set(files.map(({ path }) => posix.relative(MOUNT, posix.resolve(MOUNT, path))));
    let growth = files.reduce((sum, { data }) => sum + data.size, 0);
    for (const { path, size } of before.files) if (targets.has(path)) growth -= size;
    if (growth > 0 && before.isPartial) throw new ToolError(UNMEASURED);
    if (growth > 0 && (before.bytes + growth > limit || before.entries >= MAX_ENTRIES))
      throw new ToolError(fullMessage(limit, maxBytes));
    return before.bytes + growth;
  }

  async function put(claim: Claim, files: NewFile[]): Promise<void> {
    const scopeId = claim.scope_id;
    await Promise.all([settle(scopeId), makeVolume(), touch(scopeId)]);
    const bytes = await sizeWith(scopeId, files);
    // Recorded first, so that other chats see the room as taken while it fills.
    await underClaim(db, claim, (tx) => recordSize(tx, scopeId, bytes));
    try {
      for (const file of files)
        await writeInside(rootOf(scopeId), file, (step) => underClaim(db, claim, step));
    } catch (error) {
      const left = await survey(scopeId);
      await underClaim(db, claim, (tx) => recordSize(tx, scopeId, left.bytes));
      throw error;
    }
  }

  async function writeAll(claim: Claim, files: NewFile[]): Promise<void> {
    using _turn = await writing.enter(claim.scope_id, 1);
    await put(claim, files);
  }

  return {
    writeAll,
    ceiling,
    survey,
    touch,
    glance(scopeId) {
      const walk = glances.getOrInsertComputed(scopeId, () =>
        survey(scopeId).finally(() => glances.delete(scopeId)),
      );
      return Promise.race([walk, sleep(GLANCE_MS, undefined, { ref: false })]);
    },
    settle: (scopeId) => settle(scopeId),
    settleWith: (endCommands) => void (settle = endCommands),
    async open(scopeId, file, limit) {
      await Promise.all([settle(scopeId), touch(scopeId)]);
      return openInside(rootOf(scopeId), typeof file === "string" ? { path: file } : file, limit);
    },
    async write(claim, path, data) {
      await writeAll(claim, [{ path, data }]);
      return posix.resolve(MOUNT, path);
    },
    async save(claim, name, data) {
      using _turn = await writing.enter(claim.scope_id, 1);
      for (let copy = 1; ; copy++) {
        const path = safeName(name, copy);
        if (await lstat(join(rootOf(claim.scope_id), path)).catch(absent)) continue;
        await put(claim, [{ path, data }]);
        return posix.resolve(MOUNT, path);
      }
    },
    async create(claim) {
      await makeVolume();
      await underClaim(db, claim, async () => {
        await using _root = await openFolder(Buffer.from(rootOf(claim.scope_id)), true);
      });
      await touch(claim.scope_id);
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
    async usedAt(scopeId) {
      const found = await lstat(rootOf(scopeId)).catch(absent);
      // A command can set the first of these to any date, but not the second.
      return found && Math.min(found.mtimeMs, found.ctimeMs);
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
