/** The contents of the files in the outbox. */
import { sql, type Generated } from "kysely";
import { claimedJob } from "./claims.ts";
import type { Db } from "./database.ts";
import type { Claim } from "./jobs.ts";
import { StaleClaim } from "./steps.ts";

export interface QueuedFileTables {
  /** `job_id` and `claim` say who is storing it, for the time until the outbox names it. */
  queued_files: {
    id: Generated<number>;
    scope_id: number;
    job_id: number | null;
    claim: number | null;
    size: number;
  };
  /** `start` is the piece's place in its file, in bytes. */
  queued_chunks: { file_id: number; start: number; bytes: Buffer };
}

export async function addQueuedFile(db: Db, claim: Claim, size: number): Promise<number> {
  const { rows } = await sql<{ id: number }>`insert into queued_files (scope_id, job_id, claim, size)
    select scope_id, id, claim, ${size} from (${claimedJob(claim)}) job returning id`.execute(db);
  if (!rows[0]) throw new StaleClaim();
  return rows[0].id;
}

export async function addChunk(db: Db, fileId: number, start: number, bytes: Buffer): Promise<void> {
  // It need not wait for the disk: the step that queues the file flushes it.
  await sql`insert into queued_chunks select ${fileId}, ${start}, ${bytes}
    where set_config('synchronous_commit', 'off', true) is not null`.execute(db);
}

/** Undefined once the file has been cancelled. */
export async function readChunk(db: Db, fileId: number, start: number): Promise<Buffer | undefined> {
  const { rows } = await sql<{ bytes: Buffer }>`select bytes from queued_chunks
    where file_id = ${fileId} and start = ${start}`.execute(db);
  return rows[0]?.bytes;
}

export async function queuedBytes(db: Db, scopeId: number): Promise<number> {
  const { rows } = await sql<{ bytes: number }>`select coalesce(sum(size), 0)::bigint as bytes
    from queued_files where scope_id = ${scopeId}`.execute(db);
  return rows[0]!.bytes;
}

/** Deletes files that were sent or cancelled, or that a job left half stored: one chat's, or everyone's. */
export async function dropAbandonedFiles(db: Db, scopeId?: number): Promise<void> {
  await sql`delete from queued_files f where ${scopeId === undefined ? sql`true` : sql`scope_id = ${scopeId}`}
    and not exists (select from outbox where file_id = f.id)
    and not exists (select from jobs where id = f.job_id and claim = f.claim and state = 'running')`.execute(
    db,
  );
}

/** Makes room by deleting the chat's files whose delivery was given up. */
export async function dropUndeliverableFiles(db: Db, scopeId: number): Promise<void> {
  await sql`with dropped as (
      delete from outbox where scope_id = ${scopeId} and file_id is not null
        and failure is not null and retry_at is null returning file_id)
    delete from queued_files where id in (select file_id from dropped)`.execute(db);
}

/** Whether room will be made soon: a file of the chat's is in line to be sent. */
export async function isSendingFiles(db: Db, scopeId: number): Promise<boolean> {
  const { rows } = await sql`select from outbox
    where scope_id = ${scopeId} and file_id is not null and failure is null limit 1`.execute(db);
  return rows.length > 0;
}
