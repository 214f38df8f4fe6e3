const TICK_MS = 1000;

export interface Deadline extends Disposable {
  signal: AbortSignal;
  hasPassed(): boolean;
  /** The server has reported progress. */
  renew(this: void): void;
}

export interface TimeLimits {
  /** Without a report of progress. */
  silentMs: number;
  totalMs: number;
  /** While Skye itself holds the answer up, such as for its turn at the disk, the server's time stands still. */
  isHeldUp?(this: void): boolean;
}

/** The time that a server has for one request. */
export function createDeadline(limits: TimeLimits, outer?: AbortSignal): Deadline {
  outer?.throwIfAborted();
  const ending = new AbortController();
  const abort = () => ending.abort();
  let [silentMs, totalMs] = [0, 0];
  const hasPassed = () => silentMs >= limits.silentMs || totalMs >= limits.totalMs;
  const timer = setInterval(() => {
    if (limits.isHeldUp?.()) return;
    silentMs += TICK_MS;
    totalMs += TICK_MS;
    if (hasPassed()) abort();
  }, TICK_MS);
  outer?.addEventListener("abort", abort);
  return {
    signal: ending.signal,
    hasPassed,
    renew: () => void (silentMs = 0),
    [Symbol.dispose]() {
      clearInterval(timer);
      outer?.removeEventListener("abort", abort);
    },
  };
}
