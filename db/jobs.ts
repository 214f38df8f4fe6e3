import { sql, type Selectable } from "kysely";
import { json, type Db } from "./database.ts";
import type { Schema } from "./schema.ts";
import { inPlace, type Place, type Scope } from "./scopes.ts";

export type Job = Selectable<Schema["jobs"]>;

/** One process's hold on a job. It is void once the job is stopped, ended or taken over. */
export type Claim = Pick<Job, "id" | "scope_id" | "claim">;

export interface NewJob extends Place {
  kind: string;
  origin: Job["origin"];
  senderId?: number;
  messageId?: number;
  payload?: unknown;
  /** How long to wait for the rest of an album, a split paste or a burst. */
  holdMs?: number;
}

export interface Claimed {
  job: Job;
  scope: Scope;
  /** Waiting jobs of the same kind, sender and conversation directly behind it, which a turn may join. */
  followers: Pick<Job, "id" | "message_id" | "payload">[];
  /** Whether anything else was waiting when it was claimed. */
  more: boolean;
}

const MAX_FOLLOWERS = 50;
const pending = sql`state in ('waiting', 'running')`;
const queueOrder = sql`state = 'running' desc, origin = 'automation', id`;
/** Unsent items at which a chat's next job waits for them to go. Hooks' events fold into fewer messages meanwhile. */
const OUTBOX_LIMITS = { hook: 5, turn: 100 };
const isHeldByOutbox = sql`(j.state = 'waiting' and j.origin <> 'command' and exists (
  select from outbox where scope_id = j.scope_id and failure is null
  offset case when j.kind = 'hook' then ${sql.lit(OUTBOX_LIMITS.hook)} else ${sql.lit(OUTBOX_LIMITS.turn)} end))`;
const inMs = (ms: number) => sql<Date>`now() + ${ms} * interval '1 millisecond'`;

export async function addJob(db: Db, job: NewJob): Promise<number> {
  const { rows } = await sql<{ id: number }>`
    insert into jobs (scope_id, topic, kind, origin, sender_id, message_id, payload, run_at)
    values (${job.scopeId}, ${job.topic}, ${job.kind}, ${job.origin}, ${job.senderId ?? null},
      ${job.messageId ?? null}, ${json(job.payload ?? null)}, ${inMs(job.holdMs ?? 0)})
    returning id`.execute(db);
  return rows[0]!.id;
}

/** A remainder came: the sender's held messages now wait as long as it does. */
export async function renewHold(db: Db, place: Place, senderId: number, holdMs: number): Promise<void> {
  await sql`update jobs set run_at = least(${inMs(holdMs)}, created_at + interval '10 seconds')
    where ${inPlace(place)} and sender_id = ${senderId}
      and state = 'waiting' and run_at > now()`.execute(db);
}

/** Notes who asked for an automation's run. */
export async function setSender(db: Db, jobId: number, senderId: number): Promise<void> {
  await db.updateTable("jobs").set({ sender_id: senderId }).where("id", "=", jobId).execute();
}

/** Changes a message that no turn has taken yet. */
export async function editWaiting(
  db: Db,
  scopeId: number,
  messageId: number,
  payload: unknown,
): Promise<void> {
  await sql`update jobs set payload = ${json(payload)} where scope_id = ${scopeId} and state = 'waiting'
    and kind = 'message' and message_id = ${messageId}`.execute(db);
}

/**
 * Takes the chat's next job, if it is due. The caller holds the chat's lock, so a job that is
 * still marked running was left by a dead process, and taking it again is the crash recovery.
 * One with more than `maxAttempts` unfinished tries is left where it is.
 */
export async function claimJob(
  db: Db,
  scopeId: number,
  claim: number,
  maxAttempts: number,
): Promise<Claimed | null> {
  type Row = Job & {
    scope: Scope;
    more: boolean;
    behind: (Claimed["followers"][number] & { joins: boolean })[] | null;
  };
  // It need not wait for the disk: a crash that undoes the claim ends the lock too, and the first step flushes it.
  const { rows } = await sql<Row>`
    update jobs j set state = 'running', claim = ${claim}, attempts = attempts + 1
    where id = (select id from jobs where scope_id = ${scopeId} and ${pending} order by ${queueOrder} limit 1)
      and ${pending} and claim < ${claim} and run_at <= now()
      and attempts <= ${maxAttempts} and not ${isHeldByOutbox}
      and set_config('synchronous_commit', 'off', true) is not null
    returning j.*, (select to_json(s) from scopes s where s.id = j.scope_id) as scope,
      exists (select from jobs where scope_id = j.scope_id and ${pending} and id <> j.id) as more,
      (select json_agg(next order by id) from (
        select id, message_id, payload,
          kind = j.kind and topic = j.topic and sender_id is not distinct from j.sender_id and not opened as joins
        from jobs where scope_id = j.scope_id and state = 'waiting' and origin = j.origin and id > j.id
        order by id limit ${sql.lit(MAX_FOLLOWERS)}
      ) next) as behind`.execute(db);
  if (!rows[0]) return null;
  const { scope, more, behind, ...job } = rows[0];
  const end = behind?.findIndex((next) => !next.joins) ?? 0;
  return { job, scope, more, followers: behind?.slice(0, end < 0 ? undefined : end) ?? [] };
}

/** When the chat's next job is due, and how many tries it has had. Undefined while there is none to wait for. */
export async function nextJob(
  db: Db,
  scopeId: number,
): Promise<{ inMs: number; attempts: number } | undefined> {
  const { rows } = await sql<{ inMs: number; attempts: number }>`
    select greatest(0, date_part('epoch', run_at - now()) * 1000) as "inMs", attempts
    from (select * from jobs where scope_id = ${scopeId} and ${pending} order by ${queueOrder} limit 1) j
    where not ${isHeldByOutbox}`.execute(db);
  return rows[0];
}

export async function scopesWithJobs(db: Db): Promise<number[]> {
  const { rows } = await sql<{ scope_id: number }>`
    select scope_id from jobs where ${pending} group by scope_id order by min(id)`.execute(db);
  return rows.map((row) => row.scope_id);
}

/** Leaves a job for a claim in `retryInMs`. Unless it failed by its own fault, its try is given back. */
export async function releaseJob(db: Db, job: Job, retryInMs: number, failed: boolean): Promise<void> {
  await sql`update jobs set run_at = ${inMs(retryInMs)}, attempts = greatest(0, attempts - ${failed ? 0 : 1})
    where id = ${job.id} and claim = ${job.claim} and state = 'running'`.execute(db);
}

/**
 * Voids jobs, so that they can neither write again nor resume, and cancels what they had not sent.
 * Returns how many there were.
 */
export async function voidJobs(
  db: Db,
  scopeId: number,
  only: { topic?: number; senderId?: number; origins?: Job["origin"][]; state?: Job["state"] } = {},
): Promise<number> {
  let update = db
    .updateTable("jobs")
    .set({ state: "stopped", outcome: "stopped", payload: null, finished_at: sql`now()` })
    .where("scope_id", "=", scopeId)
    .where(sql<boolean>`${pending}`);
  if (only.topic !== undefined) update = update.where("topic", "=", only.topic);
  if (only.senderId !== undefined) update = update.where("sender_id", "=", only.senderId);
  if (only.origins) update = update.where("origin", "in", only.origins);
  if (only.state) update = update.where("state", "=", only.state);
  const ids = (await update.returning("id").execute()).map((job) => job.id);
  // A statement of its own, so that it sees a step that committed while the update waited.
  await sql`delete from outbox where scope_id = ${scopeId} and job_id = any(${ids})`.execute(db);
  return ids.length;
}

export async function hasJobs(db: Db, place: Place): Promise<boolean> {
  const { rows } = await sql`select from jobs where ${inPlace(place)}
    and (state = 'running' or state = 'waiting' and origin = 'person') and origin <> 'command' limit 1`.execute(
    db,
  );
  return rows.length > 0;
}
