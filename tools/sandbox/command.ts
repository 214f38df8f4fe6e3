/** Running one command in a workspace, within its room on disk, and telling the model how it went. */
import { statfs } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { shorten, untrusted } from "../../agent/text.ts";
import type { Db } from "../../db/database.ts";
import { underClaim } from "../../db/claims.ts";
import type { Claim } from "../../db/jobs.ts";
import { recordSize } from "../../db/workspaces.ts";
import type { ToolSettings } from "../settings.ts";
import { megabytes } from "../workspace/files.ts";
import type { Survey } from "../workspace/survey.ts";
import { fullMessage, MAX_ENTRIES, UNMEASURED, type Workspaces } from "../workspace/index.ts";
import { MAX_OUTPUT_BYTES, MAX_PROCESSES, type Ending } from "./container.ts";

export interface CommandNeeds {
  db: Db;
  workspaces: Workspaces;
  settings: Pick<ToolSettings, "workspaces" | "sandbox">;
}

const WATCH_MS = 50;
const DISK_RESERVE_BYTES = 128 * 2 ** 20;
const LISTED_CHANGES = 20;
/** How far the volume's count of files may grow during a command whose own cannot be counted. */
const UNCOUNTED_ENTRIES = 5000;

function record(db: Db, claim: Claim, bytes: number): Promise<void> {
  return underClaim(db, claim, (tx) => recordSize(tx, claim.scope_id, bytes));
}

/** Resolves when the workspace outgrows its room. Docker has no size limit for a bind mount. */
async function watchDisk(
  needs: CommandNeeds,
  claim: Claim,
  before: Survey,
  done: AbortSignal,
): Promise<void> {
  const { db, workspaces, settings } = needs;
  const scopeId = claim.scope_id;
  const atStart = await statfs(settings.workspaces.dir);
  const reserve = Math.min(DISK_RESERVE_BYTES, (atStart.bavail * atStart.bsize) / 2);
  for (let tookMs = 0, recorded = before.bytes, ceiling = Infinity; ;) {
    await sleep(Math.max(WATCH_MS, tookMs), null, { signal: done });
    const startedAt = performance.now();
    const { bytes, entries, isPartial } = await workspaces.survey(scopeId);
    done.throwIfAborted();
    if (bytes !== recorded) {
      // Commands in other chats share the total, so they must see this one grow.
      await record(db, claim, (recorded = bytes));
      ceiling = await workspaces.ceiling(scopeId);
    }
    // What is deleted can bring into view what was not counted before.
    const hasGrown =
      bytes > Math.max(ceiling, before.bytes) || entries > Math.max(MAX_ENTRIES, before.entries);
    if (hasGrown && !before.isPartial) return;
    if (isPartial && !before.isPartial) return;
    // Files that are deleted but still open, or that lie too deep, show only here.
    const { bavail, bsize, ffree } = await statfs(settings.workspaces.dir);
    if (bavail * bsize < reserve || (isPartial && ffree < atStart.ffree - UNCOUNTED_ENTRIES)) return;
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
  if (!after.isPartial) for (const path of old.keys()) changes.push(`deleted: ${shorten(path, 200)}`);
  const more = changes.length - LISTED_CHANGES;
  return [...changes.sort().slice(0, LISTED_CHANGES), ...(more > 0 ? [`and ${more} more`] : [])].join("\n");
}

/** `run` is given the size that any one file may reach, and a signal to stop at. */
export async function runCommand(
  needs: CommandNeeds,
  claim: Claim,
  turn: AbortSignal,
  run: (maxFileBytes: number, stop: AbortSignal) => Promise<Ending>,
): Promise<string> {
  const { db, workspaces, settings } = needs;
  const scopeId = claim.scope_id;
  const [before, ceiling] = await Promise.all([workspaces.survey(scopeId), workspaces.ceiling(scopeId)]);
  // A workspace that cannot be measured counts as full: commands can still read and delete.
  const room = before.isPartial ? 0 : ceiling - before.bytes;
  const largest = before.files.reduce((most, { size }) => Math.max(most, size), 0);

  const stop = new AbortController();
  const watching = watchDisk(needs, claim, before, stop.signal).then(() => stop.abort("disk"));
  // A command that cannot be watched must not go on.
  watching.catch(() => stop.abort());
  const ending = await run(room > 0 ? room + largest : 0, AbortSignal.any([turn, stop.signal])).finally(() =>
    stop.abort(),
  );
  turn.throwIfAborted();

  if (ending.exitCode === undefined) await workspaces.settle(scopeId);
  const [after] = await Promise.all([workspaces.survey(scopeId), workspaces.touch(scopeId)]);
  if (after.bytes !== before.bytes || ending.exitCode === undefined) await record(db, claim, after.bytes);

  const isFull = after.bytes >= ceiling || after.entries > MAX_ENTRIES || after.isPartial;
  const limit = ending.limit ?? (isFull ? "disk" : undefined);
  const causes = {
    time: `It reached the time limit of ${settings.sandbox.timeoutMs / 1000} s.`,
    memory: `A process was killed at the memory limit of ${megabytes(settings.sandbox.memoryBytes)}.`,
    processes: `It reached the limit of ${MAX_PROCESSES} processes.`,
    output: `It printed more than the output limit of ${megabytes(MAX_OUTPUT_BYTES)}. Write long output to a file.`,
    disk: after.isPartial ? UNMEASURED : fullMessage(ceiling, settings.workspaces.maxBytes),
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
