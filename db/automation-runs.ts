/** An automation's runs. Each is a job, and a row that ties the job to its automation. */
import { sql } from "kysely";
import type { Automation } from "./automations.ts";
import { json, type Db } from "./database.ts";
import { addJob, type Job } from "./jobs.ts";

export interface RunPayload {
  automation: number;
  /** When a schedule was due, in milliseconds. Absent for a hook. */
  dueAt?: number;
  /** Someone asked for this run, so it goes ahead even while the automation is paused. */
  manual?: boolean;
}

export interface HookEvent {
  event: string | null;
  /** JSON, for a form too, or else the text as it came. */
  body: string | null;
}

export interface Run {
  id: number;
  state: Job["state"] | "skipped";
  created_at: Date;
  finished_at: Date | null;
}

/** Hook runs that may wait in one chat. */
const MAX_BACKLOG = 100;
const BURST_GAP = "10 seconds";
const BURST_HOLD_MS = 2000;

/** Moves schedules on to their `next` times, and queues a job for each one that `fires`. */
export async function advanceSchedules(
  tx: Db,
  plans: { id: number; next: Date | null; fires: RunPayload | undefined; at: Date }[],
): Promise<void> {
  await sql`with moved as (
      update automations a set next_run_at = plan.next, replan = false
      from json_to_recordset(${json(plans)}) as plan(id bigint, next timestamptz, fires json, at timestamptz)
      where a.id = plan.id returning a.scope_id, a.topic, plan.fires, plan.at
    ), queued as (
      insert into jobs (scope_id, topic, kind, origin, payload, run_at)
      select scope_id, topic, 'schedule', 'automation', fires, at from moved where fires is not null order by at
      returning id, scope_id, payload
    )
    insert into automation_runs (job_id, scope_id, automation_id)
    select id, scope_id, (payload->>'automation')::bigint from queued`.execute(tx);
}

export async function addRun(
  tx: Db,
  { id, scope_id, topic, kind }: Automation,
  run: Partial<HookEvent> & { delivery?: string; holdMs?: number; manual?: boolean },
): Promise<number> {
  const { holdMs, manual, ...fields } = run;
  const jobId = await addJob(tx, {
    scopeId: scope_id,
    topic,
    kind: kind === "hook" ? "hook" : "schedule",
    origin: "automation",
    payload: { automation: id, manual } satisfies RunPayload,
    holdMs,
  });
  await tx
    .insertInto("automation_runs")
    .values({ job_id: jobId, scope_id, automation_id: id, ...fields })
    .execute();
  return jobId;
}

export async function findDelivery(db: Db, hook: Automation, delivery: string): Promise<number | undefined> {
  const { rows } = await sql<{ job_id: number }>`select job_id from automation_runs
    where scope_id = ${hook.scope_id} and automation_id = ${hook.id} and delivery = ${delivery}`.execute(db);
  return rows[0]?.job_id;
}

/** A lone event runs at once. One that follows another waits a little, for the rest of its burst. */
export function acceptHook(
  db: Db,
  hook: Automation,
  event: HookEvent & { delivery?: string },
): Promise<{ run: number; duplicate?: true } | "backlog" | "gone"> {
  return db.transaction().execute(async (tx) => {
    // The scope's row makes a chat's hooks take turns, so that the counts below are exact.
    const locked = await sql`select from scopes s join automations a on a.scope_id = s.id
      where a.id = ${hook.id} for no key update of s for key share of a`.execute(tx);
    if (locked.rows.length === 0) return "gone";
    const earlier = event.delivery && (await findDelivery(tx, hook, event.delivery));
    if (earlier) return { run: earlier, duplicate: true };
    const { rows } = await sql<{ backlog: number; in_burst: boolean | null }>`select
      (select count(*) from jobs
        where scope_id = ${hook.scope_id} and state = 'waiting' and kind = 'hook') as backlog,
      (select created_at > now() - ${BURST_GAP}::interval from jobs
        where id = (select max(job_id) from automation_runs where automation_id = ${hook.id})) as in_burst
      `.execute(tx);
    if (rows[0]!.backlog >= MAX_BACKLOG) return "backlog";
    return { run: await addRun(tx, hook, { ...event, holdMs: rows[0]!.in_burst ? BURST_HOLD_MS : 0 }) };
  });
}

/** The job's own event and those that wait behind it, oldest first. The job's step has to join them. */
export async function foldEvents(
  db: Db,
  job: Job,
  automationId: number,
  limit: number,
): Promise<(HookEvent & { job_id: number })[]> {
  const { rows } = await sql<HookEvent & { job_id: number }>`with folded as (
      update automation_runs set folded_into = ${job.id} where job_id in (
        select j.id from jobs j join automation_runs r on r.job_id = j.id
        where j.scope_id = ${job.scope_id} and j.state in ('waiting', 'running') and j.id >= ${job.id}
          and not j.opened and r.automation_id = ${automationId}
        order by j.id limit ${limit})
      returning job_id, event, body)
    select * from folded order by job_id`.execute(db);
  return rows;
}

/** The latest runs, newest first, or the one with `id`. A folded run fares as the job that took it along. */
export async function listRuns(
  db: Db,
  automation: Automation,
  which: { latest: number } | { id: number },
): Promise<Run[]> {
  const { rows } = await sql<Run>`
    select own.id, own.created_at, j.finished_at,
      case when j.outcome = 'skipped' then 'skipped' else j.state end as state
    from automation_runs r join jobs own on own.id = r.job_id
      join jobs j on j.id = case when own.outcome = 'joined' then r.folded_into else own.id end
    where r.scope_id = ${automation.scope_id} and r.automation_id = ${automation.id}
    ${"id" in which ? sql`and r.job_id = ${which.id}` : sql`order by r.job_id desc limit ${which.latest}`}
    `.execute(db);
  return rows;
}
