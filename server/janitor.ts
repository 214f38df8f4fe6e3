import { deleteExpired } from "../db/expiry.ts";
import { forgetSize, measuredScopes, recordSize, totalSize } from "../db/workspaces.ts";
import type { Edge } from "../routes/edge.ts";
import { onTicks, type Leader } from "./loops.ts";

/** Deletes idle workspaces, and measures those used since `sinceMs`. A busy chat waits for the next sweep. */
async function sweepWorkspaces(edge: Edge, { signal, withChat }: Leader, sinceMs: number): Promise<void> {
  const { db, log, workspaces, settings } = edge;

  async function tend(scopeId: number): Promise<void> {
    const times = await workspaces.times(scopeId);
    if (!times) return forgetSize(db, scopeId);
    if (times.expiresAt <= Date.now()) return workspaces.remove(scopeId);
    await recordSize(db, scopeId, (await workspaces.survey(scopeId)).bytes);
  }

  for (const scopeId of new Set([...(await workspaces.scopes()), ...(await measuredScopes(db))])) {
    signal.throwIfAborted();
    const times = await workspaces.times(scopeId);
    if (times && times.usedAt < sinceMs && times.expiresAt > Date.now()) continue;
    await withChat(scopeId, () => tend(scopeId)).catch((error: unknown) =>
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
    await edge.sandbox.sweep(leader.withChat);
    await sweepWorkspaces(edge, leader, sweptAt);
    sweptAt = startedAt;
  });
}
