import { deleteSpent, schedulerWork } from "../db/automations.ts";
import { MAX_FAILURES, pauseFailing } from "../routes/automations/pausing.ts";
import type { Edge } from "../routes/edge.ts";
import { AHEAD_MS, fireDue } from "../tools/automations/firing.ts";
import { onTicks, type Leader } from "./loops.ts";

export async function runScheduler(edge: Edge, { signal }: Leader): Promise<void> {
  const { db, log } = edge;
  await Promise.all([
    onTicks("scheduling", log, signal, "* * * * * *", async () => {
      const { due, failing } = await schedulerWork(db, AHEAD_MS, MAX_FAILURES);
      if (failing) await pauseFailing(edge);
      if (due) await fireDue(db, signal);
    }),
    onTicks("clearing automations", log, signal, "17 * * * *", () => deleteSpent(db)),
  ]);
}
