import { sql } from "kysely";
import type { Db } from "./database.ts";
import { TERMINAL_SCOPE } from "./scopes.ts";

/** Ages are in seconds. */
export interface Queues {
  jobs: number;
  jobAge: number;
  outbox: number;
  outboxAge: number;
  undeliverable: number;
}

/** The servers' queues, or those of one scope. */
export async function readQueues(db: Db, scopeId?: number): Promise<Queues> {
  const within = scopeId === undefined ? sql`scope_id <> ${TERMINAL_SCOPE}` : sql`scope_id = ${scopeId}`;
  const age = (filter: string) =>
    sql`coalesce(date_part('epoch', now() - min(created_at) filter (where ${sql.raw(filter)})), 0)`;
  const { rows } = await sql<Queues>`select * from
    (select count(*) as jobs, ${age("state = 'waiting'")} as "jobAge"
      from jobs where state in ('waiting', 'running') and ${within}) j,
    (select count(*) - count(failure) as outbox, count(failure) as undeliverable,
      ${age("failure is null")} as "outboxAge" from outbox where ${within}) o`.execute(db);
  return rows[0]!;
}

/** Whether the scope has a job to run or an item to deliver. */
export async function isBusy(db: Db, scopeId: number): Promise<boolean> {
  const { jobs, outbox } = await readQueues(db, scopeId);
  return jobs + outbox > 0;
}

const isExportPart = sql`item->>'name' like 'skye-export%'`;

/** Whether an export is being made, or is still on its way to the chat. */
export async function isExporting(db: Db, scopeId: number): Promise<boolean> {
  const { rows } = await sql`
    select from jobs where scope_id = ${scopeId} and state in ('waiting', 'running') and kind = 'export'
    union all select from outbox where scope_id = ${scopeId} and failure is null and ${isExportPart}
    limit 1`.execute(db);
  return rows.length > 0;
}

/** A new export replaces the parts of an earlier one that did not get through. */
export async function dropFailedExport(db: Db, scopeId: number): Promise<void> {
  await sql`delete from outbox where scope_id = ${scopeId} and failure is not null and ${isExportPart}`.execute(
    db,
  );
}
