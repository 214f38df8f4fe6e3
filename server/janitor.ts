import { deleteExpired } from "../db/expiry.ts";
import { enqueue } from "../db/outbox.ts";
import { dropAbandonedFiles } from "../db/queued-files.ts";
import { readQueues } from "../db/queues.ts";
import { scopeById } from "../db/scopes.ts";
import { forgetSize, markWarned, measuredScopes, recordSize, totalSize, warnedAt } from "../db/workspaces.ts";
import type { Edge } from "../routes/edge.ts";
import { expiryNotice } from "../routes/telegram/expiry-notice.ts";
import { expiryVerdict, type Verdict } from "../tools/workspace/expiry.ts";
import { onTicks, type Leader } from "./loops.ts";

async function verdictOn({ db, settings }: Edge, scopeId: number, usedAt: number): Promise<Verdict> {
  const state = { now: Date.now(), usedAt, ttlDays: settings.workspaces.ttlDays };
  const unwarned = expiryVerdict(state);
  return unwarned.kind === "keep"
    ? unwarned
    : expiryVerdict({ ...state, warnedAt: await warnedAt(db, scopeId) });
}

async function warn({ db }: Edge, scopeId: number, deleteAt: number): Promise<void> {
  await db.transaction().execute(async (tx) => {
    await markWarned(tx, scopeId, new Date());
    const scope = await scopeById(tx, scopeId);
    if (scope?.reachable) await enqueue(tx, { scopeId, topic: 0 }, expiryNotice(scope, deleteAt));
  });
}

/** Call it under the chat's lock. */
async function tend(edge: Edge, scopeId: number): Promise<void> {
  const { db, workspaces } = edge;
  const usedAt = await workspaces.usedAt(scopeId);
  if (usedAt === undefined) return forgetSize(db, scopeId);
  const verdict = await verdictOn(edge, scopeId, usedAt);
  if (verdict.kind === "warned" || verdict.kind === "delete") {
    // A notice's time runs from when the chat has it.
    if ((await readQueues(db, scopeId)).outbox > 0) return markWarned(db, scopeId, new Date());
  }
  if (verdict.kind === "warned") return;
  if (verdict.kind === "delete") return workspaces.remove(scopeId);
  const { bytes, entries } = await workspaces.survey(scopeId);
  // An empty one is not worth a message.
  if (verdict.kind === "warn" && entries === 0) return workspaces.remove(scopeId);
  await recordSize(db, scopeId, bytes);
  if (verdict.kind === "warn") await warn(edge, scopeId, verdict.deleteAt);
}

/** Expires idle workspaces, and measures those used since `sinceMs`. A busy chat waits for the next sweep. */
async function sweepWorkspaces(edge: Edge, { signal, withChat }: Leader, sinceMs: number): Promise<void> {
  const { db, log, workspaces, settings } = edge;
  for (const scopeId of new Set([...(await workspaces.scopes()), ...(await measuredScopes(db))])) {
    signal.throwIfAborted();
    const usedAt = await workspaces.usedAt(scopeId);
    const isMeasured = usedAt !== undefined && usedAt < sinceMs;
    if (isMeasured && (await verdictOn(edge, scopeId, usedAt)).kind === "keep") continue;
    await withChat(scopeId, () => tend(edge, scopeId)).catch((error: unknown) =>
      log.warn({ err: error, scope: scopeId }, "tending a workspace failed"),
    );
  }
  const bytes = await totalSize(db);
  if (bytes >= settings.workspaces.totalMaxBytes) {
    log.warn(
      { bytes },
      "the workspaces have reached SKYE_WORKSPACES_MAX_MB, so nothing can be added to them",
    );
  }
}

export function runJanitor(edge: Edge, leader: Leader): Promise<void> {
  let sweptAt = 0;
  return onTicks("janitor", edge.log, leader.signal, "*/10 * * * *", async () => {
    const startedAt = Date.now();
    await deleteExpired(edge.db);
    await dropAbandonedFiles(edge.db);
    await edge.sandbox.sweep(leader.withChat);
    await sweepWorkspaces(edge, leader, sweptAt);
    sweptAt = startedAt;
  });
}
