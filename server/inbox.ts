/** Accepts polled updates: each chat's in order, and no chat waiting for another. */
import type { Update } from "@grammyjs/types";
import { addToInbox, firstInLane, removeFromInbox, waitingLanes } from "../db/inbox.ts";
import type { Edge } from "../routes/edge.ts";
import { acceptUpdate, chatOf } from "../routes/telegram/accept.ts";
import { createLanes } from "./lanes.ts";
import { persist } from "./loops.ts";

export interface Inbox {
  /** Once it resolves, the updates are stored. */
  add(updates: Update[]): Promise<void>;
  /** Takes up what an earlier leader left. */
  resume(this: void): Promise<void>;
}

/** As many as Telegram would send to a webhook at once. */
const CHATS_AT_ONCE = 100;
const BATCH = 20;

export function createInbox(edge: Edge, signal: AbortSignal): Inbox {
  const { db, log, vault } = edge;

  function unseal(sealed: string): Update | undefined {
    try {
      return JSON.parse(vault.open(sealed)) as Update;
    } catch {
      log.error("an update that was stored under another SKYE_SECRET is dropped");
    }
  }

  // An update that is accepted a second time changes nothing, so a batch can fail anywhere.
  async function acceptBatch(lane: number): Promise<void> {
    const rows = await firstInLane(db, lane, BATCH);
    for (const { sealed } of rows) {
      signal.throwIfAborted();
      const update = unseal(sealed);
      if (update) await acceptUpdate(edge, update);
    }
    await removeFromInbox(
      db,
      rows.map(({ id }) => id),
    );
    if (rows.length === BATCH) lanes.wake(lane);
  }

  const lanes = createLanes(CHATS_AT_ONCE, (lane) =>
    persist("accepting an update", log, signal, () => acceptBatch(lane)),
  );

  return {
    async add(updates) {
      // Sealed, because a message may hold a connection's credential.
      const rows = updates.map((update) => ({
        lane: chatOf(update),
        sealed: vault.seal(JSON.stringify(update)),
      }));
      await addToInbox(db, rows);
      for (const { lane } of rows) lanes.wake(lane);
    },
    async resume() {
      for (const lane of await waitingLanes(db)) if (!lanes.has(lane)) lanes.wake(lane);
    },
  };
}
