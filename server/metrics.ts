/** Prometheus metrics. Loaded only when they have a token. */
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Db } from "../db/database.ts";
import { readQueues } from "../db/queues.ts";
import type { Report } from "./dispatcher.ts";

export interface Metrics {
  observe(report: Report): void;
  render(this: void): Promise<string>;
}

const SECONDS = [0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600];

export function createMetrics(db: Db): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const metric = (name: string, help: string, ...labelNames: string[]) => ({
    name: `skye_${name}`,
    help,
    labelNames,
    registers: [registry],
  });

  const jobs = new Counter(metric("jobs_total", "Runs of jobs", "kind", "outcome"));
  const failures = new Counter(metric("failures_total", "Runs of jobs that failed", "kind"));
  const tokens = new Counter(metric("tokens_total", "Chat tokens; cached ones are part of input", "type"));
  const turnSeconds = new Histogram({
    ...metric("turn_seconds", "Time of a turn, by who spent it", "part"),
    buckets: SECONDS,
  });
  const databaseUp = new Gauge(metric("database_up", "Whether the queues could be read"));
  const queues = {
    jobs: new Gauge(metric("queue_depth", "Jobs waiting or running, in all processes")),
    jobAge: new Gauge(metric("queue_age_seconds", "Age of the oldest waiting job")),
    outbox: new Gauge(metric("outbox_depth", "Items waiting for delivery")),
    outboxAge: new Gauge(metric("outbox_lag_seconds", "Age of the oldest item waiting for delivery")),
    undeliverable: new Gauge(metric("outbox_failed", "Items given up in the last week")),
  };

  return {
    observe({
      kind,
      outcome,
      failed,
      steps,
      totalMs,
      modelMs,
      toolMs,
      inputTokens,
      cachedTokens,
      outputTokens,
    }) {
      jobs.inc({ kind, outcome });
      if (failed) failures.inc({ kind: outcome });
      if (steps === 0) return;
      tokens.inc({ type: "input" }, inputTokens);
      tokens.inc({ type: "cached" }, cachedTokens);
      tokens.inc({ type: "output" }, outputTokens);
      turnSeconds.observe({ part: "model" }, modelMs / 1000);
      turnSeconds.observe({ part: "tools" }, toolMs / 1000);
      turnSeconds.observe({ part: "own" }, (totalMs - modelMs - toolMs) / 1000);
    },
    async render() {
      const found = await readQueues(db).catch(() => undefined);
      databaseUp.set(found ? 1 : 0);
      for (const [name, gauge] of Object.entries(queues))
        gauge.set(found?.[name as keyof typeof queues] ?? NaN);
      return registry.metrics();
    },
  };
}
