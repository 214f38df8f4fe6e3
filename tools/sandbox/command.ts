/** Running one command in a workspace, within its room on disk, and telling the model how it went. */
import { statfs } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { shorten, untrusted } from "../../agent/text.ts";
import { ToolError } from "../../agent/tool.ts";
import type { Db } from "../../db/database.ts";
import { recordSize } from "../../db/workspaces.ts";
import type { ToolSettings } from "../settings.ts";
import { megabytes } from "../workspace/files.ts";
import type { Survey } from "../workspace/folder.ts";
import { fullMessage, MAX_ENTRIES, type Workspaces } from "../workspace/index.ts";
import { MAX_OUTPUT_BYTES, MAX_PROCESSES, type Ending } from "./container.ts";

export interface CommandNeeds {
  db: Db;
  workspaces: Workspaces;
  settings: Pick<ToolSettings, "workspaces" | "sandbox">;
}

const WATCH_MS = 50;
const DISK_RESERVE_BYTES = 128 * 2 ** 20;
const LISTED_CHANGES = 20;

async function freeBytes(dir: string): Promise<number> {
  const { bavail, bsize } = await statfs(dir);
  return bavail * bsize;
}

/** Resolves when the workspace outgrows its room. Docker has no size limit for a bind mount. */
async function watchDisk(
  needs: CommandNeeds,
  scopeId: number,
  before: Survey,
  done: AbortSignal,
): Promise<void> {
  const { db, workspaces, settings } = needs;
  let reserve: number | undefined;
  for (let tookMs = 0, recorded = before.bytes, ceiling = Infinity; ;) {
    await sleep(Math.max(WATCH_MS, tookMs), null, { signal: done });
    const startedAt = performance.now();
    const { bytes, entries } = await workspaces.survey(scopeId);
    done.throwIfAborted();
    if (bytes !== recorded) {
      // Commands in other chats share the total, so they must see this one grow.
      await recordSize(db, scopeId, (recorded = bytes));
      ceiling = await workspaces.ceiling(scopeId);
    }
    if (bytes > Math.max(ceiling, before.bytes) || entries > Math.max(MAX_ENTRIES, before.entries)) return;
    // Files that are deleted but still open show only here.
    const free = await freeBytes(settings.workspaces.dir);
    if (free < (reserve ??= Math.min(DISK_RESERVE_BYTES, free / 2))) return;
    tookMs = performance.now() - startedAt;
  }
}

function listChanges(before: Survey, after: Survey): string {
  const old = new Map(before.files.map((file) => [file.path, file]));
  const changes: string[] = [];
  for (const { path, size, changedMs } of after.files) {
    const was = old.get(path);
    old.delete(path);
    if (was?.size === size && was.changedMs === changedMs) continue;
    changes.push(`${was ? "changed" : "new"}: ${shorten(path, 200)} (${size} bytes)`);
  }
  if (after.entries < Infinity) for (const path of old.keys()) changes.push(`deleted: ${shorten(path, 200)}`);
  const more = changes.length - LISTED_CHANGES;
  return [...changes.sort().slice(0, LISTED_CHANGES), ...(more > 0 ? [`and ${more} more`] : [])].join("\n");
}

/** `run` is given the size that any one file may reach, and a signal to stop at. */
export async function runCommand(
  needs: CommandNeeds,
  scopeId: number,
  turn: AbortSignal,
  run: (maxFileBytes: number, stop: AbortSignal) => Promise<Ending>,
): Promise<string> {
  const { db, workspaces, settings } = needs;
  const [before, ceiling] = await Promise.all([workspaces.survey(scopeId), workspaces.ceiling(scopeId)]);
  if (before.entries === Infinity) {
    throw new ToolError(
      "The workspace has too many or too deeply nested files. It must be cleared with /workspace.",
    );
  }
  const room = ceiling - before.bytes;
  const largest = before.files.reduce((most, { size }) => Math.max(most, size), 0);

  const stop = new AbortController();
  const watching = watchDisk(needs, scopeId, before, stop.signal).then(() => stop.abort("disk"));
  // A command that cannot be watched must not go on.
  watching.catch(() => stop.abort());
  const ending = await run(room > 0 ? room + largest : 0, AbortSignal.any([turn, stop.signal])).finally(() =>
    stop.abort(),
  );
  turn.throwIfAborted();

  if (ending.exitCode === undefined) await workspaces.settle(scopeId);
  const [after] = await Promise.all([workspaces.survey(scopeId), workspaces.create(scopeId)]);
  if (after.bytes !== before.bytes || ending.exitCode === undefined)
    await recordSize(db, scopeId, after.bytes);

  const isFull = after.bytes >= ceiling || after.entries > MAX_ENTRIES;
  const limit = ending.limit ?? (isFull ? "disk" : undefined);
  const causes = {
    time: `It reached the time limit of ${settings.sandbox.timeoutMs / 1000} s.`,
    memory: `A process was killed at the memory limit of ${megabytes(settings.sandbox.memoryBytes)}.`,
    processes: `It reached the limit of ${MAX_PROCESSES} processes.`,
    output: `It printed more than the output limit of ${megabytes(MAX_OUTPUT_BYTES)}. Write long output to a file.`,
    disk: fullMessage(ceiling, settings.workspaces.maxBytes),
  };
  const status = ending.exitCode === undefined ? "The command was stopped." : `Exit code ${ending.exitCode}.`;
  const changes = listChanges(before, after);
  return [
    limit ? `${status} ${causes[limit]}` : status,
    ending.output.trim() && untrusted("output", ending.output.trimEnd()),
    changes && untrusted("files", changes),
  ]
    .filter(Boolean)
    .join("\n");
}
