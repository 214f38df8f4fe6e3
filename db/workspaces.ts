import { sql } from "kysely";
import type { Db } from "./database.ts";

export interface WorkspaceTables {
  /** Sizes as last measured, so that any process knows the total without walking the volume. */
  workspaces: { scope_id: number; bytes: number; warned_at: Date | null };
}

export async function recordSize(db: Db, scopeId: number, bytes: number): Promise<void> {
  await db
    .insertInto("workspaces")
    .values({ scope_id: scopeId, bytes })
    .onConflict((conflict) => conflict.column("scope_id").doUpdateSet({ bytes }))
    .execute();
}

/** When the chat was last told that its workspace is about to go. */
export async function warnedAt(db: Db, scopeId: number): Promise<number | undefined> {
  const row = await db
    .selectFrom("workspaces")
    .select("warned_at")
    .where("scope_id", "=", scopeId)
    .executeTakeFirst();
  return row?.warned_at?.getTime();
}

export async function markWarned(db: Db, scopeId: number, at: Date): Promise<void> {
  await db.updateTable("workspaces").set({ warned_at: at }).where("scope_id", "=", scopeId).execute();
}

export async function forgetSize(db: Db, scopeId: number): Promise<void> {
  await db.deleteFrom("workspaces").where("scope_id", "=", scopeId).execute();
}

export async function measuredScopes(db: Db): Promise<number[]> {
  return (await db.selectFrom("workspaces").select("scope_id").execute()).map((row) => row.scope_id);
}

/** The size of all workspaces and all queued files, less one scope's workspace where it is given. */
export async function totalSize(db: Db, exceptScopeId = -1): Promise<number> {
  const { rows } = await sql<{ bytes: number }>`select (
    (select coalesce(sum(bytes), 0) from workspaces where scope_id <> ${exceptScopeId})
    + (select coalesce(sum(size), 0) from queued_files))::bigint as bytes`.execute(db);
  return rows[0]!.bytes;
}
