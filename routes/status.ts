import type { FastifyInstance } from "fastify";

export interface Status {
  /** Whether this process can take work. */
  isReady(): boolean;
}

export function statusRoutes(app: FastifyInstance, status: Status): void {
  app.get("/healthz", () => ({ status: "alive" }));
  app.get("/readyz", (_request, reply) =>
    status.isReady() ? { status: "ready" } : reply.code(503).send({ status: "not ready" }),
  );
}
