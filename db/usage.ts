import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";

/** Who pays for a call: the chat, and the person who asked in it. */
export interface Account {
  scopeId: number;
  personId: number;
  isGroup: boolean;
}

/** Tokens spent today. Days are UTC's, so that changing a time zone cannot renew a quota. */
export interface Spent {
  scope: number;
  /** In their DM and in all groups. None for an owner, who has no allowance of their own. */
  person: number;
  total: number;
}

export const today = sql<Date>`(now() at time zone 'utc')::date`;

export function spentToday({ scopeId, personId }: Account): RawBuilder<Spent> {
  return sql`json_build_object(
    'scope', coalesce((select tokens from usage where scope_id = ${scopeId} and day = ${today}), 0),
    'person', (select coalesce(sum(tokens), 0) from member_usage where sender_id = ${personId} and day = ${today})
      + coalesce((select tokens from usage where day = ${today} and scope_id = (
        select id from scopes where chat_id = ${personId} and kind = 'person' and not is_owner)), 0),
    'total', (select coalesce(sum(tokens), 0) from usage_totals where day = ${today}))`;
}

/** Clauses for a `with` that charge the scope that `payer` has in its scope_id column, and in a group the person. */
export function chargeClauses(
  payer: RawBuilder<unknown>,
  account: Account | undefined,
  tokens: number,
): RawBuilder<unknown> {
  const clauses = [
    sql`charged as (
      insert into usage (scope_id, day, tokens) select scope_id, ${today}, ${tokens} from ${payer}
      on conflict (scope_id, day) do update set tokens = usage.tokens + excluded.tokens)`,
    sql`totalled as (
      insert into usage_totals (day, shard, tokens) select ${today}, scope_id % 16, ${tokens} from ${payer}
      on conflict (day, shard) do update set tokens = usage_totals.tokens + excluded.tokens)`,
  ];
  if (account?.isGroup) {
    clauses.push(sql`attributed as (
      insert into member_usage (scope_id, day, sender_id, tokens)
      select scope_id, ${today}, ${account.personId}, ${tokens} from ${payer}
      where not exists (select from scopes where chat_id = ${account.personId} and is_owner)
      on conflict (scope_id, day, sender_id) do update set tokens = member_usage.tokens + excluded.tokens)`);
  }
  return sql.join(clauses);
}

/** Charges for a call that belongs to no committed step. */
export async function charge(db: Db, account: Account, tokens: number): Promise<void> {
  await sql`with payer as (select ${account.scopeId}::bigint as scope_id), ${chargeClauses(sql`payer`, account, tokens)}
    select`.execute(db);
}

export async function readSpent(db: Db, account: Account): Promise<Spent> {
  return (await sql<{ spent: Spent }>`select ${spentToday(account)} as spent`.execute(db)).rows[0]!.spent;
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
