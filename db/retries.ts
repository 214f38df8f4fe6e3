import { sql } from "kysely";
import type { Db } from "./database.ts";
import type { Job } from "./jobs.ts";

/** The conversation's latest message, if it was refused before it reached the history. */
export async function refusedMessage(db: Db, retry: Job): Promise<Job | undefined> {
  const { rows } = await sql<Job>`select * from (
      select * from jobs where scope_id = ${retry.scope_id} and topic = ${retry.topic} and id < ${retry.id}
        and (kind = 'message' and outcome <> 'joined' or kind = 'retry' and opened) order by id desc limit 1
    ) latest where state = 'failed' and not opened`.execute(db);
  return rows[0];
}
