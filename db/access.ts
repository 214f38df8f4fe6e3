import { hash } from "node:crypto";
import { sql } from "kysely";
import type { Db } from "./database.ts";
import type { Scope } from "./scopes.ts";

export const INVITE_DAYS = 7;
const MAX_LISTED = 400;

export async function addInvite(db: Db, token: string): Promise<void> {
  const expires_at = new Date(Date.now() + INVITE_DAYS * 86_400_000);
  await db
    .insertInto("invites")
    .values({ token_hash: hash("sha256", token), expires_at })
    .execute();
}

/** Uses an invite up. Returns whether it was good. */
export async function takeInvite(db: Db, token: string): Promise<boolean> {
  const { numAffectedRows } = await sql`delete from invites
    where token_hash = ${hash("sha256", token)} and expires_at > now()`.execute(db);
  return !!numAffectedRows;
}

/** Holds off other claims until the transaction ends. */
export async function lockOwnership(tx: Db): Promise<void> {
  await tx.selectFrom("installation").select("id").forUpdate().execute();
}

/** The newest first. */
export async function scopesWithAccess(db: Db, access: Scope["access"]): Promise<Scope[]> {
  return db
    .selectFrom("scopes")
    .selectAll()
    .where("access", "=", access)
    .orderBy("id", "desc")
    .limit(MAX_LISTED)
    .execute();
}

/** The scopes in which someone has a job waiting or running. */
export async function scopesBusyFor(db: Db, senderId: number): Promise<number[]> {
  const { rows } = await sql<{ scope_id: number }>`select distinct scope_id from jobs
    where state in ('waiting', 'running') and sender_id = ${senderId}`.execute(db);
  return rows.map((row) => row.scope_id);
}
