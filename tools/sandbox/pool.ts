/** Who has a container: the cap on them, the queue for them, and those started ahead of need. */
import type { Container } from "./container.ts";

export interface Lease {
  container: Promise<Container>;
  /** Removes the container and frees its place. Never rejects, and may be repeated. */
  release(this: void): Promise<void>;
}

export interface Pool {
  /** Starts a container for the turn's next command, unless that would make anyone wait. */
  warm(scopeId: number, turn: AbortSignal): void;
  take(scopeId: number, turn: AbortSignal): Promise<Lease>;
  close(): Promise<void>;
}

const WARM_LIFE_MS = 120_000;

export function createPool(
  size: number,
  start: (scopeId: number) => Promise<Container>,
  onError: (error: unknown) => void,
): Pool {
  const leases = new Set<Lease>();
  const warmed = new Map<AbortSignal, { lease: Lease; timer: NodeJS.Timeout }>();
  // A chat runs one command at a time, so first come, first served takes the chats in turn.
  const queue = new Set<() => void>();

  function lease(scopeId: number, turn: AbortSignal): Lease {
    const container = start(scopeId);
    container.catch(() => {});
    let released: Promise<void> | undefined;
    const onAbort = () => void made.release();

    async function release(): Promise<void> {
      turn.removeEventListener("abort", onAbort);
      if (warmed.get(turn)?.lease === made) claimWarm(turn);
      await (await container.catch(() => undefined))?.remove().catch(onError);
      leases.delete(made);
      queue.values().next().value?.();
    }

    const made: Lease = { container, release: () => (released ??= release()) };
    turn.addEventListener("abort", onAbort);
    leases.add(made);
    return made;
  }

  function claimWarm(turn: AbortSignal): Lease | undefined {
    const found = warmed.get(turn);
    warmed.delete(turn);
    clearTimeout(found?.timer);
    return found?.lease;
  }

  function wait(scopeId: number, turn: AbortSignal): Promise<Lease> {
    return new Promise((resolve, reject) => {
      const leave = () => {
        queue.delete(admit);
        reject(turn.reason);
      };
      const admit = () => {
        queue.delete(admit);
        turn.removeEventListener("abort", leave);
        resolve(lease(scopeId, turn));
      };
      turn.addEventListener("abort", leave);
      queue.add(admit);
      // A command that is ready comes before one that a model is still writing.
      void warmed.values().next().value?.lease.release();
    });
  }

  return {
    warm(scopeId, turn) {
      if (turn.aborted || warmed.has(turn) || leases.size >= size) return;
      const made = lease(scopeId, turn);
      warmed.set(turn, { lease: made, timer: setTimeout(() => void made.release(), WARM_LIFE_MS) });
    },
    async take(scopeId, turn) {
      const warm = claimWarm(turn);
      // A start that failed is reported as it is; a container that has died since is replaced.
      if (
        warm &&
        (await warm.container.then(
          (container) => container.isOpen(),
          () => true,
        ))
      )
        return warm;
      await warm?.release();
      turn.throwIfAborted();
      return leases.size < size ? lease(scopeId, turn) : wait(scopeId, turn);
    },
    async close() {
      queue.clear();
      await Promise.all([...leases].map(({ release }) => release()));
    },
  };
}
