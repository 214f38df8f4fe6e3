/** Failed turns and deliveries, as owners see them: across scopes, and without content. */
import { sql } from "kysely";
import type { Db } from "./database.ts";
import { requeueJob } from "./retries.ts";

export interface Failure {
  what: "turn" | "delivery";
  id: number;
  chatId: number;
  reason: string;
  at: Date;
}

/** The latest, and how many there are in all. */
export async function listFailures(db: Db): Promise<{ latest: Failure[]; total: number }> {
  // A spent quota or step limit is no fault, and trying again would meet it again.
  const { rows } = await sql<Failure & { total: number }>`
    select what, failed.id, chat_id as "chatId", reason, at, count(*) over () as total from (
      select 'turn' as what, id, scope_id, outcome as reason, finished_at as at from jobs
        where state = 'failed' and outcome not in ('quota', 'step limit', 'joined')
      union all select 'delivery', id, scope_id, failure, created_at from outbox where failure is not null
    ) failed join scopes on scopes.id = scope_id where access <> 'banned' order by at desc limit 200`.execute(
    db,
  );
  return { latest: rows, total: rows[0]?.total ?? 0 };
}

export async function retryFailure(db: Db, { what, id }: Pick<Failure, "what" | "id">): Promise<void> {
  if (what === "turn") return requeueJob(db, id);
  await sql`update outbox set failure = null, retry_at = null, created_at = now()
    where id = ${id} and failure is not null`.execute(db);
}
