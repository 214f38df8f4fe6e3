/** Runs a task for each scope that is woken: never two at once for one scope, and in the order of waking. */
export interface Lanes {
  /** A wake-up during the scope's task runs it again afterwards. */
  wake(this: void, scopeId: number): void;
  /** Runs `other` in the scope's lane, or returns undefined when the lane is taken. */
  borrow<T>(scopeId: number, other: () => Promise<T>): Promise<T | undefined>;
  has(scopeId: number): boolean;
  /** Resolves once no task is running. */
  idle(): Promise<void>;
  /** Starts no more tasks. */
  close(): void;
}

/** `task` must not reject. */
export function createLanes(limit: number, task: (scopeId: number) => Promise<void>): Lanes {
  const running = new Map<number, Promise<unknown>>();
  const waiting = new Set<number>();
  let closed = false;

  function occupy<T>(scopeId: number, work: Promise<T>): Promise<T> {
    const done = work.finally(() => {
      running.delete(scopeId);
      fill();
    });
    running.set(scopeId, done);
    return done;
  }

  function fill(): void {
    for (const scopeId of waiting) {
      if (closed || running.size >= limit) return;
      if (running.has(scopeId)) continue;
      waiting.delete(scopeId);
      void occupy(scopeId, task(scopeId));
    }
  }

  return {
    wake(scopeId) {
      waiting.add(scopeId);
      fill();
    },
    borrow: async (scopeId, other) => (closed || running.has(scopeId) ? undefined : occupy(scopeId, other())),
    has: (scopeId) => running.has(scopeId) || waiting.has(scopeId),
    async idle() {
      while (running.size > 0) await Promise.allSettled(running.values());
    },
    close: () => void (closed = true),
  };
}
