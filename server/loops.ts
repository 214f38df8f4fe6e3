/** What the loops that run by themselves share. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { backoffMs } from "../routes/telegram/client.ts";

/** What the one process that holds the leader lock is given for its duties. */
export interface Leader {
  /** Aborts when the lock is lost or the process stops. */
  signal: AbortSignal;
  /** Runs `task` under a chat's lock. Returns false, without running it, when the chat is busy. */
  withChat(this: void, scopeId: number, task: () => Promise<void>): Promise<boolean>;
}

/** A timer can fire a little early, and the same tick would then come twice. */
const TIMER_SLACK_MS = 5;

/** Sleeps, but no longer than until the signal aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, null, { signal }).catch(() => {});
}

/** Tries `task` until it succeeds or the signal aborts. */
export async function persist(
  what: string,
  log: Logger,
  signal: AbortSignal,
  task: () => Promise<void>,
): Promise<void> {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      return await task();
    } catch (error) {
      if (signal.aborted) return;
      log.warn({ err: error }, `${what} failed`);
      await pause(backoffMs(failures, error), signal);
    }
  }
}

/** Runs `task` now and again after each pause, until the signal aborts. */
export async function repeat(
  what: string,
  log: Logger,
  signal: AbortSignal,
  everyMs: number,
  task: () => Promise<void>,
): Promise<void> {
  while (!signal.aborted) {
    await persist(what, log, signal, task);
    await pause(everyMs, signal);
  }
}

/** Waits for `work`, but no longer than `ms`. */
export async function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  const done = new AbortController();
  await Promise.race([work, pause(ms, done.signal)]);
  done.abort();
}

/** Runs `task` now and on every tick of a cron pattern, never overlapping, until the signal aborts. */
export async function onTicks(
  what: string,
  log: Logger,
  signal: AbortSignal,
  pattern: string,
  task: () => Promise<void>,
): Promise<void> {
  const { createTask } = await import("node-cron");
  // Never started: node-cron's own timer waits out a clock that went back, and counts every tick that one skipped.
  const ticks = createTask(pattern, task);
  while (!signal.aborted) {
    await task().catch((error: unknown) =>
      log[signal.aborted ? "debug" : "warn"]({ err: error }, `${what} failed`),
    );
    const waitMs = ticks.getNextRuns(1)[0]!.getTime() - Date.now();
    await pause(Math.max(0, waitMs) + TIMER_SLACK_MS, signal);
  }
  await ticks.destroy();
}
