import { sql, type RawBuilder, type Selectable } from "kysely";
import { json, type Db } from "./database.ts";
import type { Notice } from "./notices.ts";
import type { Schema } from "./schema.ts";
import type { Place } from "./scopes.ts";

export type Button = { label: string } & ({ press: string } | { url: string });

/** A message in Skye's own words. Every part is plain text, so people's text needs no escaping. */
export interface Screen {
  title?: string;
  text: string;
  /** Shown last, as a block to copy. */
  code?: string;
  buttons?: Button[][];
}

export type Outgoing =
  | { kind: "markdown"; text: string; noPreview?: boolean }
  | { kind: "screen"; screen: Screen; edit?: number }
  | Notice
  /** `fallback` is Markdown to send where the file is refused. */
  | { kind: "file"; as: "photo" | "document" | "voice"; name: string; fallback?: string }
  | { kind: "delete"; messageId: number }
  /** Another item, as JSON sealed by the vault, because it shows a credential. */
  | { kind: "sealed"; sealed: string };

/** An item and, for a file, which of `queued_files` it is. */
export type Parcel = Outgoing & { fileId?: number };

export type Delivery = Selectable<Schema["outbox"]> &
  Pick<
    Selectable<Schema["scopes"]>,
    "chat_id" | "language" | "telegram_language" | "timezone" | "quiet_until"
  > & { more: boolean; file_size: number | null; follows_trouble: boolean };

/** `address` selects scope_id, topic, job_id, background and reply_to. */
export function insertParcels(
  address: RawBuilder<unknown>,
  parcels: Parcel[],
  askerId?: number,
): RawBuilder<unknown> {
  const rows = parcels.map(({ fileId, ...item }) => sql`(${json(item)}::json, ${fileId ?? null}::bigint)`);
  return sql`insert into outbox (scope_id, topic, job_id, background, reply_to, asker_id, item, file_id)
    select scope_id, topic, job_id, background, reply_to, ${askerId ?? null}::bigint, item, file_id
    from (${address}) address, (values ${sql.join(rows)}) parcel(item, file_id)`;
}

/** Queues items from outside a job. A job's own go into its step, where they are fenced. */
export async function enqueue(
  db: Db,
  to: Place & { replyTo?: number; askerId?: number },
  ...parcels: Parcel[]
): Promise<void> {
  const address = sql`select ${to.scopeId}::bigint as scope_id, ${to.topic}::integer as topic,
    null::bigint as job_id, false as background, ${to.replyTo ?? null}::integer as reply_to`;
  await insertParcels(address, parcels, to.askerId).execute(db);
}

const isDue = sql`(failure is null or retry_at <= now())`;

/** Items that have stepped aside come last. */
export async function nextDelivery(db: Db, scopeId: number): Promise<Delivery | undefined> {
  const { rows } = await sql<Delivery>`
    select o.*, s.chat_id, s.language, s.telegram_language, s.timezone, s.quiet_until,
      (select size from queued_files where id = o.file_id) as file_size,
      o.file_id is not null and exists (
        select from outbox where scope_id = o.scope_id and retry_at is not null) as follows_trouble,
      exists (select from outbox where scope_id = o.scope_id and failure is null and id <> o.id) as more
    from outbox o join scopes s on s.id = o.scope_id
    where o.scope_id = ${scopeId} and ${isDue} order by failure is not null, background, o.id limit 1`.execute(
    db,
  );
  return rows[0];
}

export async function scopesWithDeliveries(db: Db): Promise<number[]> {
  const { rows } = await sql<{
    scope_id: number;
  }>`select distinct scope_id from outbox where ${isDue}`.execute(db);
  return rows.map((row) => row.scope_id);
}

/** A file's bytes are only marked as abandoned here, since deleting them is slow. */
export async function markDelivered(db: Db, { id, file_id }: Delivery): Promise<void> {
  const delivered = sql`delete from outbox where id = ${id}`;
  const withFile = sql`with delivered as (${delivered})
    update queued_files set job_id = null, claim = null where id = ${file_id}`;
  await (file_id === null ? delivered : withFile).execute(db);
}

/** Lets the chat's later items pass. The waits between tries double, until the item is a day old. */
export async function stepAside(db: Db, id: number): Promise<void> {
  await sql`update outbox set failure = 'Kept failing', retry_at = case when created_at > now() - interval '1 day'
    then now() + greatest(interval '1 minute', now() - created_at) end where id = ${id}`.execute(db);
}

/** Returns false when the item has been cancelled meanwhile. */
export async function markPartsSent(db: Db, id: number, parts: number): Promise<boolean> {
  const { numAffectedRows } = await sql`update outbox set parts_sent = ${parts} where id = ${id}`.execute(db);
  return !!numAffectedRows;
}

export async function markUndeliverable(db: Db, id: number, failure: string): Promise<void> {
  await db.updateTable("outbox").set({ failure, retry_at: null }).where("id", "=", id).execute();
}

/** Puts another item in this one's place in the queue. */
export async function replaceDelivery(db: Db, id: number, item: Outgoing): Promise<void> {
  await sql`update outbox set item = ${json(item)}, parts_sent = 0, failure = null, retry_at = null
    where id = ${id}`.execute(db);
}
