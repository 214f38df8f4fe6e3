import { deleteSpent, schedulerWork } from "../db/automations.ts";
import { databaseTime, lastRecordedTime, rewind } from "../db/clock.ts";
import { MAX_FAILURES, pauseFailing } from "../routes/automations/pausing.ts";
import type { Edge } from "../routes/edge.ts";
import { AHEAD_MS, fireDue } from "../tools/automations/firing.ts";
import { onTicks, type Leader } from "./loops.ts";

/** Watches the database's clock, since that is the one that decides what is due. */
function clockWatcher({ db, log }: Edge): () => Promise<void> {
  let seen: Date | undefined;
  return async () => {
    seen ??= await lastRecordedTime(db);
    const now = await databaseTime(db);
    if (seen && seen > now) {
      const byMs = seen.getTime() - now.getTime();
      log.warn({ byMs }, "the database's clock went back");
      await rewind(db, byMs);
    }
    seen = now;
  };
}

export async function runScheduler(edge: Edge, { signal }: Leader): Promise<void> {
  const { db, log } = edge;
  const checkClock = clockWatcher(edge);
  await Promise.all([
    onTicks("scheduling", log, signal, "* * * * * *", async () => {
      const { due, failing } = await schedulerWork(db, AHEAD_MS, MAX_FAILURES);
      if (failing) await pauseFailing(edge);
      if (due) await fireDue(db, signal);
      // Last, so that it has seen any time that a schedule was planned from.
      await checkClock();
    }),
    onTicks("clearing automations", log, signal, "17 * * * *", () => deleteSpent(db)),
  ]);
}
