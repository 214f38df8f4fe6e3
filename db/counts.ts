/** The full lengths of lists that are read only in part, so that a screen can say what it leaves out. */
import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";
import type { Scope } from "./scopes.ts";

async function count(db: Db, source: RawBuilder<unknown>): Promise<number> {
  return (await sql<{ count: number }>`select count(*) from ${source}`.execute(db)).rows[0]!.count;
}

export function countWithAccess(db: Db, access: Scope["access"]): Promise<number> {
  return count(db, sql`scopes where access = ${access}`);
}

export function countAutomations(db: Db, scopeId: number): Promise<number> {
  return count(db, sql`automations where scope_id = ${scopeId}`);
}
