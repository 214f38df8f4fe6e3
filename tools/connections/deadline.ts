const TICK_MS = 1000;
const MAX_TOTAL_MS = 300_000;

export interface Deadline extends Disposable {
  /** For one request only: the SDK never stops listening to it, and so keeps the result for as long as it lives. */
  signal: AbortSignal;
  hasPassed(): boolean;
  /** The server has reported progress. */
  renew(this: void): void;
}

/** A request's time limits. Time for which `isPaused` holds does not count. */
export function requestDeadline(maxSilentMs: number, isPaused: () => boolean, outer?: AbortSignal): Deadline {
  outer?.throwIfAborted();
  const ending = new AbortController();
  const abort = () => ending.abort();
  let [silentMs, totalMs] = [0, 0];
  const hasPassed = () => silentMs >= maxSilentMs || totalMs >= MAX_TOTAL_MS;
  const timer = setInterval(() => {
    if (isPaused()) return;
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
