/** OpenTelemetry traces, built from a job's report and so unable to hold any content. */
import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { TracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace";
import type { Report } from "./dispatcher.ts";

export interface Tracing {
  observe(report: Report): void;
  close(): Promise<void>;
}

export function createTracing(collectorUrl: string): Tracing {
  const exporter = new OTLPTraceExporter({ url: `${collectorUrl}/v1/traces`, timeoutMillis: 2000 });
  const provider = new TracerProvider({
    resource: resourceFromAttributes({ "service.name": "skye" }),
    spanProcessors: [new BatchSpanProcessor({ exporter, scheduledDelayMillis: 1000 })],
  });
  const tracer = provider.getTracer("skye");
  return {
    observe({ kind, failed, totalMs, phases, ...figures }) {
      const [endedAt, now] = [Date.now(), performance.now()];
      const attributes = Object.fromEntries(
        Object.entries(figures).map(([name, value]) => [`skye.${name}`, value]),
      );
      const job = tracer.startSpan(`job ${kind}`, { startTime: endedAt - totalMs, attributes });
      for (const { name, from, to } of phases) {
        const startTime = endedAt - (now - from);
        tracer.startSpan(name, { startTime }, trace.setSpan(ROOT_CONTEXT, job)).end(startTime + to - from);
      }
      if (failed) job.setStatus({ code: SpanStatusCode.ERROR });
      job.end(endedAt);
    },
    close: () => provider.shutdown().catch(() => {}),
  };
}
