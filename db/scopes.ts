import { sql, type RawBuilder, type Selectable, type Updateable } from "kysely";
import type { Db } from "./database.ts";
import type { Language, Schema } from "./schema.ts";

/** Without its times, since the busiest queries read a scope as JSON, which has no dates. */
export type Scope = Omit<Selectable<Schema["scopes"]>, "created_at" | "quiet_until">;
export type AccessMode = "allowlist" | "open";

/** A conversation: one topic of one scope. */
export interface Place {
  scopeId: number;
  topic: number;
}

export function inPlace({ scopeId, topic }: Place): RawBuilder<boolean> {
  return sql`scope_id = ${scopeId} and topic = ${topic}`;
}

/** The scope of `skye chat`, whose jobs and outbox a server leaves alone. */
export const TERMINAL_SCOPE = 0;
/** Below any id that Telegram gives to a person. */
export const TERMINAL_CHAT = 1;

export function languageOf(scope: Pick<Scope, "language" | "telegram_language">): Language {
  return scope.language ?? scope.telegram_language;
}

export function isAllowed(scope: Pick<Scope, "access" | "is_owner">, mode: AccessMode): boolean {
  return scope.access !== "banned" && (scope.access === "allowed" || scope.is_owner || mode === "open");
}

export async function scopeById(db: Db, id: number): Promise<Scope | undefined> {
  return db.selectFrom("scopes").selectAll().where("id", "=", id).executeTakeFirst();
}

export async function scopeOfChat(db: Db, chatId: number): Promise<Scope | undefined> {
  return db.selectFrom("scopes").selectAll().where("chat_id", "=", chatId).executeTakeFirst();
}

/** Creates the chat's scope, or changes the one that it has. */
export async function saveScope(
  db: Db,
  chatId: number,
  fields: Updateable<Schema["scopes"]> = {},
): Promise<Scope> {
  return db
    .insertInto("scopes")
    .values({ ...fields, chat_id: chatId, kind: chatId < 0 ? "group" : "person" })
    .onConflict((conflict) => conflict.column("chat_id").doUpdateSet({ ...fields, chat_id: chatId }))
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Whoever has the terminal has the database too, and so counts as an owner. */
export async function openTerminalScope(db: Db, timezone: string): Promise<void> {
  await db
    .insertInto("scopes")
    .values({ id: TERMINAL_SCOPE, chat_id: TERMINAL_CHAT, kind: "person", is_owner: true, timezone })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function updateScope(db: Db, id: number, fields: Updateable<Schema["scopes"]>): Promise<Scope> {
  return db.updateTable("scopes").set(fields).where("id", "=", id).returningAll().executeTakeFirstOrThrow();
}

export async function listOwners(db: Db): Promise<Scope[]> {
  return db
    .selectFrom("scopes")
    .selectAll()
    .where(sql<boolean>`is_owner`)
    .where("id", "<>", TERMINAL_SCOPE)
    .execute();
}

export async function quieten(db: Db, chatId: number, until: Date): Promise<void> {
  await db.updateTable("scopes").set({ quiet_until: until }).where("chat_id", "=", chatId).execute();
}

/** Makes these people, and nobody else, the owners. */
export async function setOwners(db: Db, userIds: number[]): Promise<void> {
  for (const userId of userIds) await saveScope(db, userId, { is_owner: true });
  await sql`update scopes set is_owner = false
    where is_owner and id <> ${TERMINAL_SCOPE} and chat_id <> all(${userIds})`.execute(db);
}

/**
 * Gives a group its supergroup's chat id. Telegram's notices come in any order, so the new id may
 * already have a scope of its own. That one is moments old; it steps aside and hands over its work.
 */
export async function moveGroup(tx: Db, fromChatId: number, toChatId: number): Promise<void> {
  const old = await tx
    .selectFrom("scopes")
    .select("id")
    .where("chat_id", "=", fromChatId)
    .forUpdate()
    .execute();
  const id = old[0]?.id;
  if (id === undefined) return;
  await sql`with early as (
      update scopes set chat_id = -(1::bigint << 52) - id, reachable = false, access = 'unknown'
      where chat_id = ${toChatId} returning id
    ), work as (
      update jobs set scope_id = ${id}, run_at = run_at
      where scope_id in (select id from early) and state = 'waiting'
    )
    update outbox set scope_id = ${id}, failure = failure where scope_id in (select id from early)`.execute(
    tx,
  );
  await updateScope(tx, id, { chat_id: toChatId, former_chat_id: fromChatId, reachable: true });
  // A supergroup numbers its messages anew, so older talk is renumbered to stay before them.
  await sql`update talk set message_id = message_id - 2000000000 where scope_id = ${id} and message_id > 0`.execute(
    tx,
  );
}
