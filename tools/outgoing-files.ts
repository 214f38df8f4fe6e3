/** Copying files into the outbox and out of it, a piece at a time. */

import type { Db } from "../db/database.ts";
import { Fault } from "../db/fault.ts";
import type { Claim } from "../db/jobs.ts";
import * as queued from "../db/queued-files.ts";
import { totalSize } from "../db/workspaces.ts";
import { giveWay } from "../lib/bulk-work.ts";
import { chunksOf, type FileData } from "../lib/file-data.ts";
import { createTurnstile } from "../lib/turnstile.ts";
import type { ToolSettings } from "./settings.ts";

export interface OutgoingFiles {
  /** Whether the disk limits let the chat queue files of these sizes now. */
  hasRoom(scopeId: number, sizes: number[]): Promise<boolean>;
  /** Stores a snapshot, and returns the id for an outbox item. One that no step queues is cleared away. */
  store(claim: Claim, data: FileData, signal: AbortSignal): Promise<number>;
  chunksOf(scopeId: number, file: { id: number; size: number }): AsyncIterable<Buffer>;
  /** Deletes the bytes of the chat's files that have been sent. */
  clearAway(scopeId: number): Promise<void>;
}

export function createOutgoingFiles(needs: {
  db: Db;
  settings: Pick<ToolSettings, "workspaces">;
}): OutgoingFiles {
  const { db } = needs;
  const { maxBytes, totalMaxBytes } = needs.settings.workspaces;
  // Pieces use few of the pool's connections at once, so that nobody's message waits for one.
  const connections = createTurnstile({ capacity: 2, perChat: 1 });

  async function fits(scopeId: number, sizes: number[]): Promise<boolean> {
    const [own, total] = await Promise.all([queued.queuedBytes(db, scopeId), totalSize(db)]);
    // One file may always go, or nobody could take anything out of a full server.
    if (own === 0 && sizes.length === 1) return true;
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    return own + bytes <= maxBytes && total + bytes <= totalMaxBytes;
  }

  return {
    async clearAway(scopeId) {
      using _turn = await connections.enter(scopeId, 1);
      await queued.dropAbandonedFiles(db, scopeId);
    },
    async hasRoom(scopeId, sizes) {
      await queued.dropAbandonedFiles(db, scopeId);
      if (await fits(scopeId, sizes)) return true;
      await queued.dropUndeliverableFiles(db, scopeId);
      return fits(scopeId, sizes);
    },
    async store(claim, data, signal) {
      const id = await queued.addQueuedFile(db, claim, data.size);
      const chunks = chunksOf(data);
      for (let start = 0; start < data.size;) {
        using _turn = await connections.enter(claim.scope_id, 1, signal);
        const chunk = (await chunks.next()).value as Buffer;
        await queued.addChunk(db, id, start, chunk);
        start += chunk.length;
      }
      return id;
    },
    async *chunksOf(scopeId, { id, size }) {
      async function next(start: number): Promise<Buffer | undefined> {
        using _turn = await connections.enter(scopeId, 1);
        return await queued.readChunk(db, id, start);
      }
      for (let start = 0; start < size;) {
        if (start > 0) await giveWay();
        const chunk = await next(start);
        if (!chunk) throw new Fault("A file was cancelled while it was being sent");
        start += chunk.length;
        yield chunk;
      }
    },
  };
}
