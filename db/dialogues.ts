import { sql } from "kysely";
import { json, type Db } from "./database.ts";
import type { Place } from "./scopes.ts";

/** Who gets a person's answer in place of the model, and with what state. */
export interface Question {
  command: string;
  action: string;
  state: string;
  /** Some other message has come since it was asked. */
  passed?: boolean;
}

export const DIALOGUE_LIFE = "30 minutes";

export async function askQuestion(db: Db, place: Place, senderId: number, question: Question): Promise<void> {
  const fields = { topic: place.topic, question: json(question), created_at: new Date() };
  await db
    .insertInto("dialogues")
    .values({ scope_id: place.scopeId, sender_id: senderId, ...fields })
    .onConflict((conflict) => conflict.columns(["scope_id", "sender_id"]).doUpdateSet(fields))
    .execute();
}

export async function passQuestion(db: Db, scopeId: number, senderId: number): Promise<void> {
  await sql`update dialogues set question = (question::jsonb || '{"passed": true}')::json
    where scope_id = ${scopeId} and sender_id = ${senderId}`.execute(db);
}

/** Returns whether there was one. */
export async function dropQuestion(db: Db, scopeId: number, senderId: number): Promise<boolean> {
  const { numDeletedRows } = await db
    .deleteFrom("dialogues")
    .where("scope_id", "=", scopeId)
    .where("sender_id", "=", senderId)
    .executeTakeFirstOrThrow();
  return numDeletedRows > 0;
}
