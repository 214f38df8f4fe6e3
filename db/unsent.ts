/** What a chat has waiting in the outbox: keeping it short, and clearing it. */
import { sql } from "kysely";
import { json, type Db } from "./database.ts";
import type { Outgoing } from "./outbox.ts";
import { inPlace, type Place } from "./scopes.ts";

/** How many replies to commands wait in the chat, and whether `item` is among those of this topic. */
export async function waitingReplies(
  db: Db,
  { scopeId, topic }: Place,
  item?: Outgoing,
): Promise<{ count: number; hasItem: boolean }> {
  const { rows } = await sql<{ count: number; hasItem: boolean }>`
    select count(*), count(*) filter (where topic = ${topic} and item::text = ${json(item ?? null)}) > 0 as "hasItem"
    from outbox where scope_id = ${scopeId} and failure is null and asker_id is not null`.execute(db);
  return rows[0]!;
}

/**
 * Cancels the answers and hooks' messages that wait in a topic, or only those for one person, and returns how
 * many. A hook's events that wait behind its messages go too. Reminders, exports and notices to owners stay.
 */
export async function cancelUnsent(tx: Db, place: Place, senderId: number | undefined): Promise<number> {
  const isAll = senderId === undefined;
  const { rows } = await sql<{ count: number }>`with cancelled as (
      delete from outbox o where ${inPlace(place)} and (failure is null or retry_at is not null) and (
        asker_id is not null and (${isAll} or asker_id = ${senderId ?? null})
        or exists (select from jobs where id = o.job_id and (
          ${isAll} and (origin = 'person' or kind = 'hook') or origin = 'person' and sender_id = ${senderId ?? null})))
      returning job_id
    ), events as (
      update jobs set state = 'stopped', outcome = 'stopped', payload = null, finished_at = now()
      where ${inPlace(place)} and state = 'waiting' and kind = 'hook' and id in (
        select job_id from automation_runs where automation_id in (
          select automation_id from automation_runs join cancelled using (job_id))))
    select count(*) from cancelled`.execute(tx);
  return rows[0]!.count;
}
