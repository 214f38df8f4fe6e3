/** Stored times, when the database's clock is put back. */
import { sql } from "kysely";
import type { Db } from "./database.ts";

/** As for cron, a longer step is a correction of the date, and a shorter one repeats no fixed time. */
const CORRECTION_MS = 3 * 3600_000;
/** A pattern with `*` for the hour, which is the fourth field from the end. */
const EVERY_HOUR = String.raw`^@hourly$| \*( \S+){3}$`;

export async function databaseTime(db: Db): Promise<Date> {
  return (await sql<{ now: Date }>`select now()`.execute(db)).rows[0]!.now;
}

/** What the clock showed when the last job was made, which tells of a step while no Skye ran. */
export async function lastRecordedTime(db: Db): Promise<Date | undefined> {
  const last = await db.selectFrom("jobs").select("created_at").orderBy("id", "desc").limit(1).execute();
  return last[0]?.created_at;
}

/** Brings forward whatever would otherwise wait for the clock to catch up. A reminder keeps its date. */
export async function rewind(db: Db, byMs: number): Promise<void> {
  const step = sql`${byMs} * interval '1 millisecond'`;
  await sql`update jobs set run_at = run_at - ${step}
    where state in ('waiting', 'running') and run_at > now()`.execute(db);
  await sql`update outbox set retry_at = retry_at - ${step} where retry_at > now()`.execute(db);
  await sql`update scopes set quiet_until = quiet_until - ${step} where quiet_until > now()`.execute(db);
  await sql`update automations set replan = true
    where kind = 'cron' and paused is null and (${byMs > CORRECTION_MS} or cron ~ ${EVERY_HOUR})`.execute(db);
}
