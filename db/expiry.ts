import { sql } from "kysely";
import { APPROVAL_LIFE } from "./approvals.ts";
import type { Db } from "./database.ts";
import { DIALOGUE_LIFE } from "./dialogues.ts";
import type { Schema } from "./schema.ts";

const olderThan = (column: string, age: string) => sql`${sql.ref(column)} < now() - ${age}::interval`;

/** Everything that goes by itself. What is not listed here, people keep until they erase it. */
const EXPIRED: [keyof Schema, ReturnType<typeof olderThan>][] = [
  // Telegram repeats an update for a day at most.
  ["updates", olderThan("created_at", "2 days")],
  ["jobs", olderThan("finished_at", "7 days")],
  ["outbox", olderThan("created_at", "7 days")],
  // The workings of automations' runs, and of answers that /retry replaced.
  ["messages", sql`not replayed and said is null and ${olderThan("created_at", "7 days")}`],
  ["talk", olderThan("created_at", "2 days")],
  ["dialogues", olderThan("created_at", DIALOGUE_LIFE)],
  ["approvals", olderThan("created_at", APPROVAL_LIFE)],
  ["invites", olderThan("expires_at", "0 days")],
  ["usage", olderThan("day", "90 days")],
  ["member_usage", olderThan("day", "90 days")],
  ["usage_totals", olderThan("day", "90 days")],
];

export async function deleteExpired(db: Db): Promise<void> {
  for (const [table, expired] of EXPIRED)
    await sql`delete from ${sql.table(table)} where ${expired}`.execute(db);
}
