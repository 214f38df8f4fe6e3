/** Who has a container: the cap on them, the queue for them, and those started ahead of need. */
import type { Claim } from "../../db/jobs.ts";
import type { Container } from "./container.ts";

export interface Lease {
  container: Promise<Container>;
  /** Removes the container and frees its place. Never rejects, and may be repeated. */
  release(this: void): Promise<void>;
}

export interface Pool {
  /** Starts a container for the turn's next command, unless that would make anyone wait. */
  warm(claim: Claim, turn: AbortSignal): void;
  take(claim: Claim, turn: AbortSignal): Promise<Lease>;
  close(): Promise<void>;
}

const WARM_LIFE_MS = 120_000;

export function createPool(
  size: number,
  start: (claim: Claim) => Promise<Container>,
  onError: (error: unknown) => void,
): Pool {
  const leases = new Set<Lease>();
  const warmed = new Map<AbortSignal, { lease: Lease; timer: NodeJS.Timeout }>();
  // A chat runs one command at a time, so first come, first served takes the chats in turn.
  const queue = new Set<() => void>();

  function lease(claim: Claim, turn: AbortSignal): Lease {
    const container = start(claim);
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

  function wait(claim: Claim, turn: AbortSignal): Promise<Lease> {
    return new Promise((resolve, reject) => {
      const leave = () => {
        queue.delete(admit);
        reject(turn.reason);
      };
      const admit = () => {
        queue.delete(admit);
        turn.removeEventListener("abort", leave);
        resolve(lease(claim, turn));
      };
      turn.addEventListener("abort", leave);
      queue.add(admit);
      // A command that is ready comes before one that a model is still writing.
      void warmed.values().next().value?.lease.release();
    });
  }

  return {
    warm(claim, turn) {
      if (turn.aborted || warmed.has(turn) || leases.size >= size) return;
      const made = lease(claim, turn);
      warmed.set(turn, { lease: made, timer: setTimeout(() => void made.release(), WARM_LIFE_MS) });
    },
    async take(claim, turn) {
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
      return leases.size < size ? lease(claim, turn) : wait(claim, turn);
    },
    async close() {
      queue.clear();
      await Promise.all([...leases].map(({ release }) => release()));
    },
  };
}
