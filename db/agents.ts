import type { Selectable, Updateable } from "kysely";
import type { Db } from "./database.ts";
import type { Schema } from "./schema.ts";

export type Agent = Selectable<Schema["agents"]>;
export type AgentDraft = Pick<Agent, "name" | "description" | "instructions" | "model" | "tools">;

const agentsOf = (db: Db, scopeId: number) =>
  db.selectFrom("agents").selectAll().where("scope_id", "=", scopeId);

export async function listAgents(db: Db, scopeId: number): Promise<Agent[]> {
  return agentsOf(db, scopeId).orderBy("id").execute();
}

export async function findAgent(db: Db, scopeId: number, id: number): Promise<Agent | undefined> {
  return agentsOf(db, scopeId).where("id", "=", id).executeTakeFirst();
}

/** The one read across scopes: holding the token is the permission. */
export async function findSharedAgent(db: Db, token: string): Promise<Agent | undefined> {
  return db.selectFrom("agents").selectAll().where("share_token", "=", token).executeTakeFirst();
}

export async function addAgent(db: Db, scopeId: number, draft: AgentDraft): Promise<Agent> {
  const { name, description, instructions, model, tools } = draft;
  return db
    .insertInto("agents")
    .values({ scope_id: scopeId, name, description, instructions, model, tools })
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function updateAgent(
  db: Db,
  agent: Agent,
  fields: Updateable<Schema["agents"]>,
): Promise<Agent> {
  await db
    .updateTable("agents")
    .set(fields)
    .where("scope_id", "=", agent.scope_id)
    .where("id", "=", agent.id)
    .execute();
  return { ...agent, ...fields };
}

export async function deleteAgent(db: Db, agent: Agent): Promise<void> {
  await db.deleteFrom("agents").where("scope_id", "=", agent.scope_id).where("id", "=", agent.id).execute();
}
