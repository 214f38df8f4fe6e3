import { sql } from "kysely";
import { json, type Db } from "./database.ts";
import { Transient } from "./fault.ts";
import type { Entry } from "./history.ts";
import type { Job } from "./jobs.ts";
import { insertParcels, type Parcel } from "./outbox.ts";
import { chargeClauses, type Account } from "./usage.ts";

/** All that one step of a job stores, together or not at all. */
export interface Step {
  history?: Entry[];
  outbox?: Parcel[];
  tokens?: number;
  /** Who pays for them. Without it, the chat alone. */
  account?: Account;
  opened?: boolean;
  /** Waiting jobs that this one has absorbed. */
  joined?: number[];
  /** Waiting jobs that fail together with this one. They keep their payloads, to be retried with it. */
  alsoFailed?: number[];
  /** Marks a call with an outside effect as begun; the next step clears it. */
  startedCall?: string;
  /** Keeps the job's items from later turns, which they might break as they broke this one. */
  withdrawn?: boolean;
  /** Ends the job. A failed one keeps its payload, so that an owner can retry it. */
  end?: { outcome: string; failed?: boolean };
}

/** The job was stopped, or another process has taken it over. */
export class StaleClaim extends Transient {
  constructor() {
    super("The job's claim is void");
  }
}

/**
 * Stores a step, unless the job's claim is stale. Given a function, runs it in the same
 * transaction, so that its effects stand or fall with the step that it returns.
 */
export async function commitStep(db: Db, job: Job, step: Step | ((tx: Db) => Promise<Step>)): Promise<Step> {
  if (typeof step !== "function") return writeStep(db, job, step);
  return db.transaction().execute(async (tx) => writeStep(tx, job, await step(tx)));
}

// One statement, because this is on the path of every answer.
async function writeStep(db: Db, job: Job, step: Step): Promise<Step> {
  const { history = [], outbox = [], tokens = 0, joined = [], alsoFailed = [], end } = step;
  const state = end ? (end.failed ? "failed" : "done") : "running";
  const address = sql`select scope_id, topic, id as job_id, origin = 'automation' as background,
    case when (select kind from scopes where id = job.scope_id) = 'group' then message_id end as reply_to from job`;
  const clauses = [
    sql`job as (
      update jobs set state = ${state}, outcome = ${end?.outcome ?? null},
        opened = opened or ${step.opened ?? false}, started_call = ${step.startedCall ?? null}, attempts = 1,
        payload = case when ${state === "done"} then null else payload end,
        finished_at = case when ${!!end} then now() end
      where id = ${job.id} and claim = ${job.claim} and state = 'running'
      returning id, scope_id, topic, origin, message_id)`,
  ];
  if (history.length > 0) {
    clauses.push(sql`history as (
      insert into messages (scope_id, topic, job_id, item, replayed, said)
      select scope_id, topic, job.id, entry.item, entry.replayed, entry.said
      from job, json_to_recordset(${json(history)}) as entry(item json, replayed boolean, said text))`);
  }
  if (outbox.length > 0) clauses.push(sql`queued as (${insertParcels(address, outbox)})`);
  if (tokens > 0) clauses.push(chargeClauses(sql`job`, step.account, tokens));
  if (step.withdrawn) {
    clauses.push(sql`withdrawn as (
      update messages m set replayed = false from job
      where m.scope_id = job.scope_id and m.topic = job.topic and m.job_id = job.id and item->>'aside' is null)`);
  }
  const waiting = (ids: number[]) =>
    sql`id = any(${ids}) and state = 'waiting' and scope_id = (select scope_id from job)`;
  if (joined.length > 0) {
    clauses.push(sql`joined as (
      update jobs set state = 'done', outcome = 'joined', payload = null, finished_at = now()
      where ${waiting(joined)})`);
  }
  if (alsoFailed.length > 0) {
    clauses.push(sql`also_failed as (
      update jobs set state = 'failed', outcome = 'joined', finished_at = now() where ${waiting(alsoFailed)})`);
  }
  const { rows } = await sql`with ${sql.join(clauses)} select from job`.execute(db);
  if (rows.length === 0) throw new StaleClaim();
  return step;
}
