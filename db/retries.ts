/** Queuing failed jobs again. They run as they would have: joined, with their own sender's rights and allowance. */
import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";
import type { Job } from "./jobs.ts";

async function requeue(db: Db, which: RawBuilder<unknown>): Promise<void> {
  await sql`update jobs set state = 'waiting', attempts = 0, outcome = null, finished_at = null, run_at = now()
    where state = 'failed' and ${which}`.execute(db);
}

/** One statement failed the job and those that it had joined, so they share their time. */
export async function requeueJob(db: Db, id: number): Promise<void> {
  await requeue(
    db,
    sql`(id = ${id} or outcome = 'joined' and (scope_id, finished_at) = (
      select scope_id, finished_at from jobs where id = ${id} and state = 'failed'))`,
  );
}

/**
 * The messages that failed before they reached the history: anyone's since the conversation's last turn,
 * and those of the retry's own sender, unless they have asked something else since.
 */
function unreadBefore({ id, scope_id, topic, sender_id }: Job): RawBuilder<unknown> {
  const earlier = sql`scope_id = ${scope_id} and topic = ${topic} and id < ${id}`;
  const turns = sql`from jobs where ${earlier} and kind in ('message', 'retry') and opened`;
  return sql`${earlier} and kind = 'message' and state = 'failed' and not opened
    and (id > (select coalesce(max(id), 0) ${turns}) or sender_id = ${sender_id}
      and finished_at > (select coalesce(max(created_at), '-infinity') ${turns} and sender_id = ${sender_id}))
    and not exists (select from scopes where chat_id = jobs.sender_id and access = 'banned')`;
}

export async function hasUnread(db: Db, retry: Job): Promise<boolean> {
  const { rows } = await sql`select from jobs where ${unreadBefore(retry)} limit 1`.execute(db);
  return rows.length > 0;
}

export function requeueUnread(db: Db, retry: Job): Promise<void> {
  return requeue(db, unreadBefore(retry));
}
