import { advanceSchedules } from "../../db/automation-runs.ts";
import { lockDue, type Due } from "../../db/automations.ts";
import type { Db } from "../../db/database.ts";
import { nextRun } from "./times.ts";

/** Jobs are queued this early and held until their time, so that a tick's own delay does not show. */
export const AHEAD_MS = 2000;
const BATCH = 200;

function plan(batch: Due[]) {
  // Many schedules share a pattern and a zone, and working out a time is the slow part.
  const known = new Map<string, Date | null>();
  function following({ cron, zone, now, next_run_at, is_due }: Due): Date | null {
    if (!cron) return null;
    // Counting from now is what makes a schedule catch up only once after downtime.
    const after = is_due && next_run_at > now ? next_run_at : now;
    const key = `${cron} ${zone} ${after.getTime()}`;
    return known.getOrInsertComputed(key, () => nextRun(cron, zone, after));
  }
  return batch.map((due) => {
    const { id, next_run_at: at } = due;
    const fires = due.is_due && !(due.cron && due.is_busy);
    return {
      id,
      at,
      next: following(due),
      fires: fires ? { automation: id, dueAt: at.getTime() } : undefined,
    };
  });
}

/** Queues a run for every schedule that is due, unless it recurs and its last run has not ended. */
export async function fireDue(db: Db, signal: AbortSignal): Promise<void> {
  for (let taken = BATCH; taken === BATCH && !signal.aborted;) {
    taken = await db.transaction().execute(async (tx) => {
      const batch = await lockDue(tx, AHEAD_MS, BATCH);
      await advanceSchedules(tx, plan(batch));
      return batch.length;
    });
  }
}
