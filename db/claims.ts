/** Fencing what a job does outside its steps. */
import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";
import type { Claim } from "./jobs.ts";
import { StaleClaim } from "./steps.ts";

/** Selects the job while the claim holds, and keeps it from being stopped until the transaction ends. */
export function claimedJob({ id, claim }: Claim): RawBuilder<unknown> {
  return sql`select id, scope_id, claim from jobs
    where id = ${id} and claim = ${claim} and state = 'running' for share`;
}

/** Runs `task` wholly before the job is stopped, or not at all. It has to be quick, since `/stop` waits for it. */
export function underClaim<T>(db: Db, claim: Claim, task: (tx: Db) => Promise<T>): Promise<T> {
  return db.transaction().execute(async (tx) => {
    if ((await claimedJob(claim).execute(tx)).rows.length === 0) throw new StaleClaim();
    return task(tx);
  });
}
