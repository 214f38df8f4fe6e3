import { sql, type Generated } from "kysely";
import { json, type Db } from "./database.ts";
import type { Json } from "./schema.ts";
import type { Place } from "./scopes.ts";

/** A call that waits for a press, and all that is needed to carry on after it. */
export interface ApprovalRequest {
  server: string;
  /** What the model calls the tool. */
  name: string;
  connectionId: number | null;
  tool: string;
  args: Record<string, unknown>;
  /** Whose press counts. Null for a group's admins, where the server is the operator's. */
  approverId: number | null;
  topic: number;
  /** The turn that asked. */
  turn: {
    jobId: number;
    senderId: number | null;
    label?: string;
    trigger: "person" | "schedule" | "hook";
    tools?: string[];
  };
}

export interface ApprovalTables {
  approvals: {
    id: Generated<number>;
    scope_id: number;
    request: Json<ApprovalRequest>;
    created_at: Generated<Date>;
  };
  standing_approvals: { scope_id: number; server: string; tool: string; connection_id: number | null };
}

export const APPROVAL_LIFE = "1 hour";

export async function addApproval(db: Db, scopeId: number, request: ApprovalRequest): Promise<number> {
  const values = { scope_id: scopeId, request: json(request) };
  return (await db.insertInto("approvals").values(values).returning("id").executeTakeFirstOrThrow()).id;
}

/** Locked, so that of two presses only the first finds it. */
export async function findApproval(
  tx: Db,
  scopeId: number,
  id: number,
): Promise<ApprovalRequest | undefined> {
  const { rows } = await sql<{ request: ApprovalRequest }>`select request from approvals
    where scope_id = ${scopeId} and id = ${id} and created_at > now() - ${APPROVAL_LIFE}::interval for update`.execute(
    tx,
  );
  return rows[0]?.request;
}

export async function deleteApproval(db: Db, scopeId: number, id: number): Promise<void> {
  await db.deleteFrom("approvals").where("scope_id", "=", scopeId).where("id", "=", id).execute();
}

/** Withdraws a conversation's requests, or those from one person's turns. Returns how many there were. */
export async function dropApprovals(db: Db, { scopeId, topic }: Place, senderId?: number): Promise<number> {
  const whose =
    senderId === undefined ? sql`true` : sql`(request->'turn'->>'senderId')::bigint = ${senderId}`;
  const { numAffectedRows } = await sql`delete from approvals
    where scope_id = ${scopeId} and (request->>'topic')::integer = ${topic} and ${whose}`.execute(db);
  return Number(numAffectedRows);
}

export async function allowAlways(
  db: Db,
  scopeId: number,
  { server, tool, connectionId }: ApprovalRequest,
): Promise<void> {
  await sql`insert into standing_approvals values (${scopeId}, ${server}, ${tool}, ${connectionId})
    on conflict do nothing`.execute(db);
}

export async function standingApprovals(
  db: Db,
  scopeId: number,
): Promise<{ server: string; tool: string }[]> {
  return db
    .selectFrom("standing_approvals")
    .select(["server", "tool"])
    .where("scope_id", "=", scopeId)
    .execute();
}

/** Takes back what was allowed in this scope, and what its connections were allowed anywhere. */
export async function dropStandingApprovals(db: Db, scopeId: number): Promise<void> {
  await sql`delete from standing_approvals where scope_id = ${scopeId}
    or connection_id in (select id from connections where scope_id = ${scopeId})`.execute(db);
}
