import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";

/** Tokens spent today. Days are UTC's, so that changing a time zone cannot renew a quota. */
export interface Spent {
  scope: number;
  total: number;
}

export const today = sql<Date>`(now() at time zone 'utc')::date`;

export function spentToday(scopeId: number): RawBuilder<Spent> {
  return sql`json_build_object(
    'scope', coalesce((select tokens from usage where scope_id = ${scopeId} and day = ${today}), 0),
    'total', (select coalesce(sum(tokens), 0) from usage_totals where day = ${today}))`;
}

/** Clauses for a `with` that charge the scope that `payer` has in its scope_id column. */
export function chargeClauses(payer: RawBuilder<unknown>, tokens: number): RawBuilder<unknown> {
  return sql`charged as (
      insert into usage (scope_id, day, tokens) select scope_id, ${today}, ${tokens} from ${payer}
      on conflict (scope_id, day) do update set tokens = usage.tokens + excluded.tokens
    ), totalled as (
      insert into usage_totals (day, shard, tokens) select ${today}, scope_id % 16, ${tokens} from ${payer}
      on conflict (day, shard) do update set tokens = usage_totals.tokens + excluded.tokens)`;
}

/** Charges for a call that belongs to no committed step. */
export async function charge(db: Db, scopeId: number, tokens: number): Promise<void> {
  await sql`with payer as (select ${scopeId}::bigint as scope_id), ${chargeClauses(sql`payer`, tokens)}
    select`.execute(db);
}

export async function readSpent(db: Db, scopeId: number): Promise<Spent> {
  return (await sql<{ spent: Spent }>`select ${spentToday(scopeId)} as spent`.execute(db)).rows[0]!.spent;
}

export async function spentInDays(db: Db, scopeId: number, days: number): Promise<number> {
  const { rows } = await sql<{ tokens: number }>`select coalesce(sum(tokens), 0)::bigint as tokens from usage
    where scope_id = ${scopeId} and day > ${today} - ${days}::integer`.execute(db);
  return rows[0]!.tokens;
}

export async function topSpenders(
  db: Db,
  limit: number,
): Promise<{ title: string; chat_id: number; tokens: number }[]> {
  return db
    .selectFrom("usage")
    .innerJoin("scopes", "scopes.id", "usage.scope_id")
    .select(["title", "chat_id", "tokens"])
    .where("day", "=", today)
    .orderBy("tokens", "desc")
    .limit(limit)
    .execute();
}
