/** Queuing failed jobs again. They run as they would have: joined, with their own sender's rights and allowance. */
import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";
import type { Job } from "./jobs.ts";

const notBanned = sql`not exists (select from scopes where chat_id = jobs.sender_id and access = 'banned')`;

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
 * and those of the retry's own sender, unless they have asked something else since. Even then, what an
 * allowance refused is theirs to retry: unlike the rest, it cannot be the cause of its own failure.
 */
function unreadBefore({ id, scope_id, topic, sender_id }: Job): RawBuilder<unknown> {
  const earlier = sql`scope_id = ${scope_id} and topic = ${topic} and id < ${id}`;
  const turns = sql`from jobs where ${earlier} and kind in ('message', 'retry') and opened`;
  return sql`${earlier} and kind = 'message' and state = 'failed' and not opened
    and (id > (select coalesce(max(id), 0) ${turns}) or sender_id = ${sender_id}
      and (finished_at > (select coalesce(max(created_at), '-infinity') ${turns} and sender_id = ${sender_id})
        or finished_at in (select finished_at from jobs where ${earlier} and outcome = 'quota')))
    and ${notBanned}`;
}

export async function hasUnread(db: Db, retry: Job): Promise<boolean> {
  const { rows } = await sql`select from jobs where ${unreadBefore(retry)} limit 1`.execute(db);
  return rows.length > 0;
}

export function requeueUnread(db: Db, retry: Job): Promise<void> {
  return requeue(db, unreadBefore(retry));
}

/** Whether the job's turn ended for want of an answer from the model. */
export async function modelFailedIn(db: Db, jobId: number): Promise<boolean> {
  const { rows } = await sql`select from jobs
    where id = ${jobId} and state = 'failed' and outcome like 'model %'`.execute(db);
  return rows.length > 0;
}

/**
 * The failed messages that a retry leaves out, and that no retry has named yet: the sender's unread ones that
 * it does not queue, and withdrawn ones whose words are neither in the row `retriedId` nor back in the history.
 */
export async function leftOutBy(db: Db, retry: Job, retriedId = 0): Promise<Pick<Job, "id" | "payload">[]> {
  const here = sql`scope_id = ${retry.scope_id} and topic = ${retry.topic}`;
  const { rows } = await sql<Pick<Job, "id" | "payload">>`select id, payload from jobs
    where ${here} and id < ${retry.id} and kind = 'message' and state = 'failed' and ${notBanned}
      and payload is not null and payload->>'leftOut' is null
      and case when opened then exists (
        select from (select id, item from messages where ${here} and job_id = jobs.id order by id limit 1) opening
        where not exists (select from messages where ${here} and id >= opening.id and (replayed or id = ${retriedId})
          and item->>'role' = 'user' and item->>'text' = opening.item->>'text'))
      else sender_id = ${retry.sender_id} and not (${unreadBefore(retry)}) end
    order by id`.execute(db);
  return rows;
}

/** The jobs stay failed, so that an owner still sees them. */
export async function markLeftOut(db: Db, jobs: Pick<Job, "id">[]): Promise<void> {
  if (jobs.length === 0) return;
  await sql`update jobs set payload = (payload::jsonb || '{"leftOut": true}')::json
    where id = any(${jobs.map(({ id }) => id)})`.execute(db);
}
