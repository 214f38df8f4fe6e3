/** Takes chats' locks and runs their jobs, for as long as one lock connection lasts. */
import type { Logger } from "pino";
import type { JobHandler, Stats, Work } from "../agent/work.ts";
import type { Db } from "../db/database.ts";
import { Fault } from "../db/fault.ts";
import { claimJob, nextJob, releaseJob, scopesWithJobs, type Claimed, type Job } from "../db/jobs.ts";
import { notice } from "../db/notices.ts";
import type { Session } from "../db/session.ts";
import { commitStep, StaleClaim, type Step } from "../db/steps.ts";
import { backoffMs, TelegramOutage } from "../routes/telegram/client.ts";
import { createLanes } from "./lanes.ts";
import { atMost, pause, type Leader } from "./loops.ts";
import { createSuspects, TRUSTED_ATTEMPTS } from "./suspects.ts";

/** One run of a job, without any of its content. */
export interface Report extends Stats {
  job: number;
  scope: number;
  kind: Job["kind"];
  outcome: string;
  failed: boolean;
  totalMs: number;
  modelMs: number;
  toolMs: number;
}

export interface DispatchSettings {
  db: Db;
  log: Logger;
  handler: JobHandler;
  concurrency: number;
  serves(scopeId: number): boolean;
  onReport(report: Report): void;
}

export interface Dispatcher {
  wake(this: void, scopeId: number): void;
  /** Aborts a job whose claim has been voided. */
  abort(jobId: number): void;
  /** Finds work that no wake-up announced, such as a dead process's. */
  sweep(this: void): Promise<void>;
  withChat: Leader["withChat"];
  /** Lets running jobs finish for `graceMs`, then leaves them to the next process. */
  drain(graceMs: number): Promise<void>;
}

const MAX_ATTEMPTS = 5;
const MAX_INTEGER = 2 ** 31 - 1;
const MAX_POSTPONED_MS = 24 * 3600_000;
const DISK_RETRY_MS = 1000;
const OUTAGE_RETRY_MS = 5000;
const FINISHED = new Fault("The job has finished");
const HANDED_OVER = new Fault("The job is left to another process");

const isDiskFull = (error: unknown) => (error as { code?: string } | null)?.code === "53100";

function reportOf(
  { job, stats }: Work,
  { outcome, failed = false }: NonNullable<Step["end"]>,
  totalMs: number,
): Report {
  const spentOn = (part: string) =>
    stats.phases.reduce((sum, { name, from, to }) => sum + (name === part ? to - from : 0), 0);
  const times = { totalMs, modelMs: spentOn("model"), toolMs: spentOn("tools") };
  return { job: job.id, scope: job.scope_id, kind: job.kind, outcome, failed, ...times, ...stats };
}

export function createDispatcher(settings: DispatchSettings, session: Session): Dispatcher {
  const { db, log } = settings;
  const aborters = new Map<number, AbortController>();
  const timers = new Map<number, NodeJS.Timeout>();

  async function run(claimed: Claimed, onProgress: () => void): Promise<void> {
    const { job } = claimed;
    const startedAt = performance.now();
    const aborter = new AbortController();
    let end: Step["end"];
    const work: Work = {
      ...claimed,
      place: { scopeId: job.scope_id, topic: job.topic },
      signal: aborter.signal,
      stats: { steps: 0, phases: [], inputTokens: 0, cachedTokens: 0, outputTokens: 0 },
      async commit(step) {
        for (;;) {
          if (!session.isAlive()) throw new StaleClaim();
          try {
            end = (await commitStep(db, job, step)).end;
            return onProgress();
          } catch (error) {
            if (!isDiskFull(error) || aborter.signal.aborted) throw error;
            // Nothing was stored. To fail would use up the job's tries, and pay the model for each.
            await pause(DISK_RETRY_MS, aborter.signal);
          }
        }
      },
    };
    aborters.set(job.id, aborter);
    try {
      if (job.attempts <= MAX_ATTEMPTS) await settings.handler(work);
      else
        await work.commit({
          outbox: [notice("failed", {})],
          withdrawn: true,
          end: { outcome: "gave up", failed: true },
        });
      if (!end) throw new Fault(`A ${job.kind} job returned without ending`);
    } catch (error) {
      const reason: unknown = aborter.signal.reason ?? error;
      let retryInMs = 0;
      if (reason instanceof StaleClaim) end ??= { outcome: "stopped" };
      else if (reason === HANDED_OVER) end ??= { outcome: "handed over" };
      else if (reason instanceof TelegramOutage && Date.now() - Number(job.created_at) < MAX_POSTPONED_MS) {
        end ??= { outcome: "postponed" };
        retryInMs = reason.retryAfterMs || OUTAGE_RETRY_MS;
      } else {
        log.error({ err: error, job: job.id }, "job failed");
        end ??= { outcome: "error", failed: true };
        retryInMs = backoffMs(job.attempts + 1);
      }
      await releaseJob(db, job, retryInMs, !!end.failed);
    } finally {
      aborters.delete(job.id);
      aborter.abort(FINISHED);
      settings.onReport(reportOf(work, end ?? { outcome: "error" }, performance.now() - startedAt));
    }
  }

  async function locked<T>(
    scopeId: number,
    task: (claim: number) => Promise<T>,
  ): Promise<{ result: T } | undefined> {
    const claim = await session.lockChat(scopeId);
    if (claim === null) return undefined;
    try {
      return { result: await task(claim) };
    } finally {
      await session.unlockChat(scopeId);
    }
  }

  // One job for each lock, so that a busy chat goes to the back of the queue between its turns.
  // A job that arrives meanwhile is announced to every process, this one too, and so is never missed.
  async function serve(scopeId: number): Promise<void> {
    using pass = suspects.passOf(scopeId);
    const held = await locked(scopeId, async (claim) => {
      const claimed = await claimJob(db, scopeId, claim, pass ? MAX_INTEGER : TRUSTED_ATTEMPTS);
      if (claimed) await run(claimed, () => pass?.[Symbol.dispose]());
      return claimed;
    });
    if (held?.result?.more) lanes.wake(scopeId);
    if (!held || held.result) return;
    const next = await nextJob(db, scopeId);
    clearTimeout(timers.get(scopeId));
    timers.delete(scopeId);
    if (!next) return;
    if (next.inMs === 0 && next.attempts > TRUSTED_ATTEMPTS) return suspects.line(scopeId, next.attempts);
    timers.set(
      scopeId,
      setTimeout(() => timers.delete(scopeId) && lanes.wake(scopeId), next.inMs + 2).unref(),
    );
  }

  const lanes = createLanes(settings.concurrency, (scopeId) =>
    serve(scopeId).catch((error: unknown) => {
      if (!session.signal.aborted) log.warn({ err: error, scope: scopeId }, "dispatch failed");
    }),
  );

  const suspects = createSuspects(lanes.wake);

  function handOver(): void {
    lanes.close();
    for (const aborter of aborters.values()) aborter.abort(HANDED_OVER);
  }
  session.signal.addEventListener("abort", handOver);

  function wake(scopeId: number): void {
    if (settings.serves(scopeId)) lanes.wake(scopeId);
  }

  return {
    wake,
    abort: (jobId) => aborters.get(jobId)?.abort(new StaleClaim()),
    async sweep() {
      for (const scopeId of await scopesWithJobs(db)) if (!lanes.has(scopeId)) wake(scopeId);
    },
    withChat: async (scopeId, task) => !!(await lanes.borrow(scopeId, () => locked(scopeId, task))),
    async drain(graceMs) {
      lanes.close();
      await atMost(graceMs, lanes.idle());
      handOver();
      await atMost(1000, lanes.idle());
    },
  };
}
