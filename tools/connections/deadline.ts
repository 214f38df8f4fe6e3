const TICK_MS = 1000;
const MAX_SILENT_MS = 60_000;
const MAX_TOTAL_MS = 300_000;

export interface Deadline extends Disposable {
  signal: AbortSignal;
  /** The server has reported progress. */
  renew(this: void): void;
}

/** A call's time limits. Time for which `isPaused` holds does not count. */
export function callDeadline(isPaused: () => boolean): Deadline {
  const passed = new AbortController();
  let [silentMs, totalMs] = [0, 0];
  const timer = setInterval(() => {
    if (isPaused()) return;
    silentMs += TICK_MS;
    totalMs += TICK_MS;
    if (silentMs >= MAX_SILENT_MS || totalMs >= MAX_TOTAL_MS) passed.abort();
  }, TICK_MS);
  return {
    signal: passed.signal,
    renew: () => void (silentMs = 0),
    [Symbol.dispose]: () => clearInterval(timer),
  };
}
