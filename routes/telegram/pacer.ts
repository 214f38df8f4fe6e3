import { setTimeout as sleep } from "node:timers/promises";

/** Waits until a message may go to the chat. */
export type Pacer = (chatId: number, signal: AbortSignal) => Promise<void>;

interface Pace {
  intervalMs: number;
  burst: number;
}

/** Telegram allows about one message a second in a chat and 20 a minute in a group, with short bursts. */
const DM: Pace = { intervalMs: 1000, burst: 5 };
const GROUP: Pace = { intervalMs: 4000, burst: 5 };
const EVERYONE = 0;

/** `rate` is messages a second over all chats; 0 turns pacing off. */
export function createPacer(rate: number): Pacer {
  // When each lane will have its whole burst again.
  const restedAt = new Map<number, number>();
  let tidiedAt = 0;

  async function take(lane: number, { intervalMs, burst }: Pace, signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const rested = Math.max(now, restedAt.get(lane) ?? 0) + intervalMs;
    restedAt.set(lane, rested);
    if (now - tidiedAt > 60_000) {
      for (const [other, at] of restedAt) if (at < now) restedAt.delete(other);
      tidiedAt = now;
    }
    const waitMs = rested - burst * intervalMs - now;
    if (waitMs >= 1) await sleep(waitMs, null, { signal });
  }

  return async (chatId, signal) => {
    if (rate === 0) return;
    await take(chatId, chatId < 0 ? GROUP : DM, signal);
    await take(EVERYONE, { intervalMs: 1000 / rate, burst: Math.ceil(rate / 10) }, signal);
  };
}
