/** Polled updates, stored so that Telegram can be told to go on while one chat's are still being accepted. */
import { sql } from "kysely";
import { json, type Db } from "./database.ts";

export async function addToInbox(db: Db, updates: { lane: number; sealed: string }[]): Promise<void> {
  await sql`insert into inbox (lane, sealed)
    select lane, sealed from json_to_recordset(${json(updates)}) as polled(lane bigint, sealed text)`.execute(
    db,
  );
}

export function firstInLane(db: Db, lane: number, limit: number): Promise<{ id: number; sealed: string }[]> {
  return db
    .selectFrom("inbox")
    .select(["id", "sealed"])
    .where("lane", "=", lane)
    .orderBy("id")
    .limit(limit)
    .execute();
}

export async function removeFromInbox(db: Db, ids: number[]): Promise<void> {
  await sql`delete from inbox where id = any(${ids})`.execute(db);
}

export async function waitingLanes(db: Db): Promise<number[]> {
  return (await db.selectFrom("inbox").select("lane").distinct().execute()).map(({ lane }) => lane);
}
