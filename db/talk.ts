import { sql } from "kysely";
import { json, type Db } from "./database.ts";
import { inPlace, type Place } from "./scopes.ts";

/** Lines of unaddressed group talk that a turn gets, and so the most that a topic keeps. */
const MAX_TALK_LINES = 100;

export async function addTalk(
  db: Db,
  place: Place,
  {
    messageId,
    senderId,
    line,
    albumItem,
  }: { messageId: number; senderId: number; line: string; albumItem?: object },
): Promise<void> {
  await sql`with trimmed as (
      delete from talk where ${inPlace(place)} and message_id <= (
        select message_id from talk where ${inPlace(place)}
        order by message_id desc offset ${sql.lit(MAX_TALK_LINES - 1)} limit 1)
    )
    insert into talk (scope_id, topic, message_id, sender_id, line, album_item)
    values (${place.scopeId}, ${place.topic}, ${messageId}, ${senderId}, ${line}, ${albumItem ? json(albumItem) : null})
    on conflict do nothing`.execute(db);
}

export async function editTalk(db: Db, place: Place, messageId: number, line: string): Promise<void> {
  await sql`update talk set line = ${line} where ${inPlace(place)} and message_id = ${messageId}`.execute(db);
}

/** Oldest first. */
export async function talkBefore(db: Db, place: Place, messageId: number): Promise<string[]> {
  const { rows } = await sql<{ line: string }>`select line from talk
    where ${inPlace(place)} and message_id < ${messageId} order by message_id`.execute(db);
  return rows.map((row) => row.line);
}

export async function dropTalk(db: Db, place: Place, beforeMessageId = 2 ** 31 - 1): Promise<void> {
  await sql`delete from talk where ${inPlace(place)} and message_id < ${beforeMessageId}`.execute(db);
}

export async function dropAllTalk(db: Db, scopeId: number): Promise<void> {
  await db.deleteFrom("talk").where("scope_id", "=", scopeId).execute();
}

/** The messages of these albums that came before the one that addressed Skye. */
export async function albumItems<Item>(db: Db, place: Place, albumIds: string[]): Promise<Item[]> {
  const { rows } = await sql<{ item: Item }>`select album_item as item from talk
    where ${inPlace(place)} and album_item->>'media_group_id' = any(${albumIds})`.execute(db);
  return rows.map((row) => row.item);
}
