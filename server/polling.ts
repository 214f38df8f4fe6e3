import type { Edge } from "../routes/edge.ts";
import { ALLOWED_UPDATES } from "../routes/telegram/accept.ts";
import type { Inbox } from "./inbox.ts";
import { persist } from "./loops.ts";

const WAIT_SECONDS = 30;

/** Long-polls into the same code as the webhook. An update is confirmed only once it is stored. */
export async function poll(edge: Edge, inbox: Inbox, signal: AbortSignal): Promise<void> {
  let offset: number | undefined;
  while (!signal.aborted) {
    await persist("polling", edge.log, signal, async () => {
      const updates = await edge.telegram.call(
        "getUpdates",
        { offset, timeout: WAIT_SECONDS, allowed_updates: ALLOWED_UPDATES },
        { signal, timeoutMs: (WAIT_SECONDS + 15) * 1000 },
      );
      // Ids start afresh after an idle week, so an offset is used once and not kept as a high-water mark.
      offset = undefined;
      if (updates.length === 0) return;
      await inbox.add(updates);
      offset = updates.at(-1)!.update_id + 1;
    });
  }
}
