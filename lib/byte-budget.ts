import { createTurnstile } from "./turnstile.ts";

/** The process's one limit on bytes in flight. */
export interface ByteBudget {
  /**
   * Waits until the chat may hold this much in memory. To rule out deadlocks, a holder asks for no more,
   * except that the holder of a heavy share may ask for a light one.
   */
  take(scopeId: number, bytes: number, signal?: AbortSignal): Promise<Disposable>;
}

export const MIB = 2 ** 20;
/** What a transfer holds in buffers, however large its file is. */
export const STREAM_BYTES = MIB / 2;
/** Content that goes into a request exists as itself, as text and in the socket's buffer. */
export const COPIES_IN_A_REQUEST = 3;

const LIGHT_BYTES = 4 * MIB;

export function createByteBudget(): ByteBudget {
  // Two halves, so that everyday work never queues behind a giant.
  const light = createTurnstile({ capacity: 64 * MIB, perChat: LIGHT_BYTES });
  const heavy = createTurnstile({ capacity: 64 * MIB, perChat: 0 });
  return {
    take: (scopeId, bytes, signal) => (bytes <= LIGHT_BYTES ? light : heavy).enter(scopeId, bytes, signal),
  };
}
