import { hash } from "node:crypto";
import { sql, type Generated, type Selectable } from "kysely";
import type { ApprovalTables } from "./approvals.ts";
import { json, type Db } from "./database.ts";
import type { Json } from "./schema.ts";
import type { Scope } from "./scopes.ts";

/** A server's tool, already in a form that every endpoint takes. */
export interface ServerTool {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
  readOnly: boolean;
}

export interface ConnectionTables extends ApprovalTables {
  connections: {
    id: Generated<number>;
    /** Its owner's DM. */
    scope_id: number;
    name: string;
    host: string;
    /** Sealed. It holds the whole address too, since some carry a key. */
    credentials: string;
    tools: Json<ServerTool[]>;
    tool_count: Generated<number>;
    listed_at: Generated<Date>;
    /** Set while a sign-in is under way. */
    state_hash: string | null;
    state_expires_at: Date | null;
  };
  connection_shares: { scope_id: number; connection_id: number };
}

/** Without its tools, which can be many. */
export type Connection = Pick<
  Selectable<ConnectionTables["connections"]>,
  "id" | "name" | "host" | "credentials" | "listed_at"
>;

export interface Usable extends Pick<Connection, "id" | "name" | "listed_at"> {
  toolCount: number;
  listBytes: number;
  ownerId: number;
  ownerName: string;
}

export const SIGN_IN_MINUTES = 15;

/** A person's own connections, or those shared with a group by people who are not banned. */
export async function usableConnections(db: Db, scopeId: number): Promise<Usable[]> {
  const { rows } = await sql<Usable>`
    select c.id, name, tool_count as "toolCount", octet_length(tools::text) as "listBytes", listed_at,
      owner.chat_id as "ownerId", owner.title as "ownerName"
    from connections c join scopes owner on owner.id = c.scope_id
    where c.id = any(array(select id from connections where scope_id = ${scopeId}
      union all select connection_id from connection_shares where scope_id = ${scopeId}))
      and owner.access <> 'banned' order by c.id`.execute(db);
  return rows;
}

export async function ownConnections(db: Db, scopeId: number): Promise<Connection[]> {
  return db
    .selectFrom("connections")
    .select(["id", "name", "host", "credentials", "listed_at"])
    .where("scope_id", "=", scopeId)
    .orderBy("id")
    .execute();
}

/** A connection of the same name is replaced, and its shares and approvals go with it. */
export async function addConnection(
  db: Db,
  scopeId: number,
  fields: Pick<Connection, "name" | "host">,
): Promise<number> {
  await db
    .deleteFrom("connections")
    .where("scope_id", "=", scopeId)
    .where("name", "=", fields.name)
    .execute();
  const values = { scope_id: scopeId, ...fields, credentials: "", tools: json([]) };
  return (await db.insertInto("connections").values(values).returning("id").executeTakeFirstOrThrow()).id;
}

export async function updateConnection(
  db: Db,
  id: number,
  { credentials, tools, signInState }: { credentials?: string; tools?: ServerTool[]; signInState?: string },
): Promise<void> {
  const signIn = signInState && {
    state_hash: hash("sha256", signInState),
    state_expires_at: new Date(Date.now() + SIGN_IN_MINUTES * 60_000),
  };
  const listing = tools && { tools: json(tools), listed_at: new Date() };
  await db
    .updateTable("connections")
    .set({ credentials, ...listing, ...signIn })
    .where("id", "=", id)
    .execute();
}

export async function credentialsOf(db: Db, id: number): Promise<string | undefined> {
  return (await db.selectFrom("connections").select("credentials").where("id", "=", id).executeTakeFirst())
    ?.credentials;
}

export async function toolsOf(db: Db, id: number): Promise<ServerTool[]> {
  return (
    (await db.selectFrom("connections").select("tools").where("id", "=", id).executeTakeFirst())?.tools ?? []
  );
}

export async function deleteConnection(db: Db, scopeId: number, id: number): Promise<void> {
  await db.deleteFrom("connections").where("scope_id", "=", scopeId).where("id", "=", id).execute();
}

/** Uses up a sign-in's state, and says whose it was. */
export async function takeSignIn(
  db: Db,
  state: string,
): Promise<(Scope & { connection_id: number }) | undefined> {
  const { rows } = await sql<Scope & { connection_id: number }>`
    update connections c set state_hash = null, state_expires_at = null from scopes s
    where s.id = c.scope_id and state_hash = ${hash("sha256", state)} and state_expires_at > now()
    returning s.*, c.id as connection_id`.execute(db);
  return rows[0];
}

export async function share(db: Db, groupScopeId: number, connectionId: number): Promise<void> {
  await sql`insert into connection_shares values (${groupScopeId}, ${connectionId}) on conflict do nothing`.execute(
    db,
  );
}

/** Ends a group's use of one connection, or of all that a person shared there. */
export async function unshare(
  db: Db,
  groupScopeId: number,
  ownerId: number,
  connectionId?: number,
): Promise<void> {
  await sql`with gone as (
      delete from connection_shares where scope_id = ${groupScopeId} and connection_id in (
        select c.id from connections c join scopes s on s.id = c.scope_id
        where s.chat_id = ${ownerId} and c.id = coalesce(${connectionId ?? null}, c.id))
      returning connection_id
    )
    delete from standing_approvals where scope_id = ${groupScopeId} and connection_id in (select * from gone)`.execute(
    db,
  );
}

export async function groupsSharing(db: Db, connectionId: number): Promise<Pick<Scope, "id" | "title">[]> {
  return db
    .selectFrom("connection_shares")
    .innerJoin("scopes", "scopes.id", "scope_id")
    .select(["id", "title"])
    .where("connection_id", "=", connectionId)
    .execute();
}

/** For when the secret that sealed their addresses and credentials is lost. */
export async function dropConnections(db: Db): Promise<void> {
  await db.deleteFrom("connections").execute();
}
