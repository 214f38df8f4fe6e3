import { sql } from "kysely";
import type { Db } from "./database.ts";

export interface WorkspaceTables {
  /** Sizes as last measured, so that any process knows the total without walking the volume. */
  workspaces: { scope_id: number; bytes: number };
}

export async function recordSize(db: Db, scopeId: number, bytes: number): Promise<void> {
  await db
    .insertInto("workspaces")
    .values({ scope_id: scopeId, bytes })
    .onConflict((conflict) => conflict.column("scope_id").doUpdateSet({ bytes }))
    .execute();
}

export async function forgetSize(db: Db, scopeId: number): Promise<void> {
  await db.deleteFrom("workspaces").where("scope_id", "=", scopeId).execute();
}

export async function measuredScopes(db: Db): Promise<number[]> {
  return (await db.selectFrom("workspaces").select("scope_id").execute()).map((row) => row.scope_id);
}

/** The size of all workspaces, less one scope's where it is given. */
export async function totalSize(db: Db, exceptScopeId = -1): Promise<number> {
  const { bytes } = await db
    .selectFrom("workspaces")
    .select(sql<number>`coalesce(sum(bytes), 0)::bigint`.as("bytes"))
    .where("scope_id", "<>", exceptScopeId)
    .executeTakeFirstOrThrow();
  return bytes;
}
