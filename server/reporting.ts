/** Where a finished job's figures go: the log, and the metrics and traces where those are on. */
import type { Logger } from "pino";
import type { Db } from "../db/database.ts";
import type { Status } from "../routes/status.ts";
import type { Report } from "./dispatcher.ts";
import type { Settings } from "./settings.ts";

export interface Reporting {
  onReport(this: void, report: Report): void;
  metrics: Status["metrics"];
  close(): Promise<void>;
}

const round = (ms: number) => Math.round(ms * 10) / 10;

export async function openReporting(settings: Settings, db: Db, log: Logger): Promise<Reporting> {
  const { SKYE_METRICS_TOKEN: token, OTEL_EXPORTER_OTLP_ENDPOINT: collector } = settings;
  const metrics = token ? (await import("./metrics.ts")).createMetrics(db) : undefined;
  const tracing = collector ? (await import("./tracing.ts")).createTracing(collector) : undefined;
  return {
    onReport(report) {
      const { totalMs, modelMs, toolMs, phases: _, ...rest } = report;
      log.info({ ...rest, totalMs: round(totalMs), modelMs: round(modelMs), toolMs: round(toolMs) }, "turn");
      metrics?.observe(report);
      tracing?.observe(report);
    },
    metrics: token && metrics ? { token, render: metrics.render } : undefined,
    close: async () => tracing?.close(),
  };
}
