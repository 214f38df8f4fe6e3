import type { Db } from "../db/database.ts";
import type { Claimed, Job } from "../db/jobs.ts";
import type { Place } from "../db/scopes.ts";
import type { Step } from "../db/steps.ts";

/** What a job cost, for its log line and the metrics. */
export interface Stats {
  steps: number;
  /** When it waited for the model or ran tools, by `performance.now()`. */
  phases: { name: "model" | "tools"; from: number; to: number }[];
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
}

/** A claimed job, in the hands of the process that holds its chat's lock. */
export interface Work extends Claimed {
  place: Place;
  /** Aborts when the job is stopped, handed over or finished. */
  signal: AbortSignal;
  stats: Stats;
  /** The only way to write: it throws once the claim is void. See `commitStep`. */
  commit(step: Step | ((tx: Db) => Promise<Step>)): Promise<void>;
}

/** Runs one kind of job, and commits a step with `end`. If it throws, the job is tried again. */
export type JobHandler = (work: Work) => Promise<void>;

/** A payload's shape belongs to the module that queues and handles that kind of job. */
export function payloadOf<Payload>(job: Pick<Job, "payload">): Payload {
  return job.payload as Payload;
}
