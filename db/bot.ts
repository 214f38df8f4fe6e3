/** The Telegram bot that a database belongs to. */
import { sql, type Selectable } from "kysely";
import type { Db } from "./database.ts";
import { requireStopped } from "./installation.ts";
import type { Schema } from "./schema.ts";

export type Bot = Selectable<Schema["bot"]>;

export function describeBot({ id, username }: Bot): string {
  return `@${username} (id ${id})`;
}

/** Undefined until Telegram has accepted a token. It can be asked before migrating. */
export async function storedBot(db: Db): Promise<Bot | undefined> {
  const { rows } = await sql`select where to_regclass('bot') is not null`.execute(db);
  if (rows.length === 0) return undefined;
  return db.selectFrom("bot").select(["id", "username"]).executeTakeFirst();
}

/** Of several first starts, one wins. */
export async function recordBot(db: Db, bot: Bot): Promise<void> {
  await db
    .insertInto("bot")
    .values(bot)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/**
 * Telegram numbers updates and messages for each bot, so the old ids would hide the new bot's updates, and
 * edit or delete unrelated messages. They go, and waiting work stays.
 */
export async function replaceBot(db: Db, bot: Bot): Promise<void> {
  await db.transaction().execute(async (tx) => {
    await requireStopped(tx);
    for (const table of ["bot", "inbox", "updates", "talk", "dialogues", "approvals"] as const) {
      await tx.deleteFrom(table).execute();
    }
    await sql`update jobs set message_id = null where message_id is not null`.execute(tx);
    await sql`delete from outbox where item->>'kind' = 'delete'`.execute(tx);
    await sql`update outbox set reply_to = null, item = (item::jsonb - 'edit')::json`.execute(tx);
    await sql`update scopes set quiet_until = null where quiet_until is not null`.execute(tx);
    await recordBot(tx, bot);
  });
}
