import type { FastifyInstance } from "fastify";
import { sameSecret } from "../db/vault.ts";

export interface Status {
  /** Whether this process can take work. */
  isReady(): boolean;
  metrics?: { token: string; render(): Promise<string> };
}

export function statusRoutes(app: FastifyInstance, status: Status): void {
  app.get("/healthz", () => ({ status: "alive" }));
  app.get("/readyz", (_request, reply) =>
    status.isReady() ? { status: "ready" } : reply.code(503).send({ status: "not ready" }),
  );
  const { metrics } = status;
  if (!metrics) return;
  app.get("/metrics", { config: { rateLimit: { max: 600, timeWindow: 60_000 } } }, async (request, reply) =>
    sameSecret(request.headers.authorization ?? "", `Bearer ${metrics.token}`)
      ? reply.type("text/plain; version=0.0.4").send(await metrics.render())
      : reply.code(401).send({ error: "Wrong token" }),
  );
}
