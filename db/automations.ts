import { sql, type Generated, type Insertable, type Selectable, type Updateable } from "kysely";
import type { Db } from "./database.ts";
import type { Json } from "./schema.ts";

/** For each field's path, the values that let an event through. */
export type Filter = Record<string, string[]>;
export type PauseReason = "asked" | "failures" | "unreachable" | "access" | "creator";

export interface AutomationTables {
  automations: {
    id: Generated<number>;
    scope_id: number;
    topic: number;
    /** A user's id. In a group, the only one who is shown the secret. */
    creator_id: number | null;
    kind: "cron" | "once" | "hook";
    name: string;
    task: string;
    verbatim: Generated<boolean>;
    /** The only tools that a run has beside the sending ones; null for all. */
    tools: string[] | null;
    paused: PauseReason | null;
    /** Failed runs in a row. */
    failures: Generated<number>;
    cron: string | null;
    /** Null to follow the scope's. */
    timezone: string | null;
    /** Null for a hook, and for a one-off that has fired. */
    next_run_at: Date | null;
    /** The scope's time zone has changed since `next_run_at` was worked out. */
    replan: Generated<boolean>;
    /** Null for `Authorization: Bearer`. */
    header: string | null;
    filter: Json<Filter | null>;
    /** Sealed, as is the one that it replaced. */
    secret: string | null;
    old_secret: string | null;
    old_secret_until: Date | null;
    created_at: Generated<Date>;
  };
  automation_runs: {
    job_id: number;
    scope_id: number;
    automation_id: number;
    /** A hash of the sender's delivery id. */
    delivery: string | null;
    event: string | null;
    /** Cleared when the run is done. */
    body: string | null;
    /** The job that took this run along in a burst. */
    folded_into: number | null;
  };
}

type Table = AutomationTables["automations"];
export type Automation = Selectable<Table>;
export type AutomationChange = Updateable<Table>;
type Key = Pick<Automation, "id" | "scope_id">;

const hasRuns = (state: string[]) => sql<boolean>`exists (
  select from automation_runs r join jobs j on j.id = r.job_id
  where r.automation_id = automations.id and j.state = any(${state}))`;
const hasFired = sql<boolean>`(kind = 'once' and next_run_at is null)`;

/** A one-off is finished only once its run has ended. */
const automationsOf = (db: Db, scopeId: number) =>
  db
    .selectFrom("automations")
    .selectAll()
    .select(sql<boolean>`${hasFired} and not ${hasRuns(["waiting", "running"])}`.as("finished"))
    .where("scope_id", "=", scopeId);

export type Listed = Automation & { finished: boolean };

const FINISHED_LISTED = 10;

/** All that can still run, then the one-offs that finished last. */
export async function listAutomations(db: Db, scopeId: number): Promise<Listed[]> {
  const all = await automationsOf(db, scopeId).orderBy("id").execute();
  return [
    ...all.filter((one) => !one.finished),
    ...all.filter((one) => one.finished).slice(-FINISHED_LISTED),
  ];
}

export async function findAutomation(db: Db, scopeId: number, id: number): Promise<Listed | undefined> {
  return automationsOf(db, scopeId).where("id", "=", id).executeTakeFirst();
}

/** Reads across scopes: the caller has to check the secret. */
export async function findHook(db: Db, id: number): Promise<Automation | undefined> {
  return db
    .selectFrom("automations")
    .selectAll()
    .where("id", "=", id)
    .where("kind", "=", "hook")
    .executeTakeFirst();
}

export async function addAutomation(db: Db, fields: Insertable<Table>): Promise<Automation> {
  return db.insertInto("automations").values(fields).returningAll().executeTakeFirstOrThrow();
}

export async function updateAutomation(db: Db, key: Key, change: AutomationChange): Promise<void> {
  await db
    .updateTable("automations")
    .set(change)
    .where("scope_id", "=", key.scope_id)
    .where("id", "=", key.id)
    .execute();
}

/** Also stops its runs, and cancels what they have queued. */
export async function deleteAutomation(tx: Db, { id, scope_id }: Key): Promise<void> {
  await sql`update jobs set state = 'stopped', outcome = 'stopped', payload = null, finished_at = now()
    where scope_id = ${scope_id} and state in ('waiting', 'running')
      and id in (select job_id from automation_runs where automation_id = ${id})`.execute(tx);
  // A statement of its own, so that it sees a step that committed while the update waited.
  await sql`delete from outbox where scope_id = ${scope_id}
    and job_id in (select job_id from automation_runs where automation_id = ${id})`.execute(tx);
  await tx.deleteFrom("automations").where("scope_id", "=", scope_id).where("id", "=", id).execute();
}

const dueWithin = (ms: number) => sql<boolean>`next_run_at <= now() + ${ms} * interval '1 millisecond'`;

/** What the scheduler has to do, in one query, since it asks every second. */
export async function schedulerWork(
  db: Db,
  aheadMs: number,
  maxFailures: number,
): Promise<{ due: boolean; failing: boolean }> {
  const { rows } = await sql<{ due: boolean; failing: boolean }>`select
    (select min(next_run_at) from automations where paused is null) <= now() + ${aheadMs} * interval '1 millisecond'
      or exists (select from automations where paused is null and replan) as due,
    exists (select from automations where paused is null and failures > 0 and failures >= ${maxFailures}) as failing
    `.execute(db);
  return rows[0]!;
}

export type Due = Pick<Automation, "id" | "cron"> & {
  next_run_at: Date;
  zone: string;
  now: Date;
  /** False when it only needs a new time. */
  is_due: boolean;
  is_busy: boolean;
};

/** The row locks, held until `next_run_at` has moved on, are why an occurrence fires once. */
export async function lockDue(tx: Db, aheadMs: number, limit: number): Promise<Due[]> {
  const { rows } = await sql<Due>`
    select id, cron, next_run_at, now(), ${dueWithin(aheadMs)} as is_due,
      ${hasRuns(["waiting", "running"])} as is_busy,
      coalesce(timezone, (select timezone from scopes where id = scope_id), 'UTC') as zone
    from automations where paused is null and (${dueWithin(aheadMs)} or replan)
    order by next_run_at limit ${limit} for no key update skip locked`.execute(tx);
  return rows;
}

/** Call it in the transaction that pauses them. */
export async function lockFailing(tx: Db, maxFailures: number): Promise<Automation[]> {
  const { rows } = await sql<Automation>`select * from automations
    where paused is null and failures >= ${maxFailures} limit 100 for no key update skip locked`.execute(tx);
  return rows;
}

/** A one-off stays for as long as its run's record does, so that it can still be postponed. */
export async function deleteSpent(db: Db): Promise<void> {
  await sql`delete from automations where ${hasFired}
    and not exists (select from automation_runs where automation_id = automations.id)`.execute(db);
  await sql`update automations set old_secret = null, old_secret_until = null
    where old_secret_until < now()`.execute(db);
}

/** For when SKYE_SECRET is lost. Each hook refuses its senders until it is given a new secret. */
export async function dropHookSecrets(db: Db): Promise<void> {
  await sql`update automations set secret = null, old_secret = null, old_secret_until = null
    where kind = 'hook'`.execute(db);
}
