import rateLimit from "@fastify/rate-limit";
import Fastify, { type FastifyError, type FastifyInstance } from "fastify";
import { isPermanent } from "../db/database.ts";
import type { Edge } from "./edge.ts";
import { hookRoutes } from "./automations/hooks.ts";
import { oauthRoutes } from "./oauth.ts";
import { statusRoutes, type Status } from "./status.ts";
import { webhookRoute } from "./telegram/webhook.ts";

export async function buildHttp(edge: Edge, status: Status, trustProxy: string[]): Promise<FastifyInstance> {
  // Fastify's own logging is off, because addresses and headers carry secrets.
  const app = Fastify({ trustProxy, requestTimeout: 30_000, connectionTimeout: 75_000 });
  await app.register(rateLimit, { global: false });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const { statusCode = 500 } = error;
    if (statusCode < 500) return reply.code(statusCode).send({ error: error.message });
    edge.log.error({ err: error, route: request.routeOptions.url }, "request failed");
    if (isPermanent(error)) return reply.code(500).send({ error: "Internal error" });
    return reply.code(503).header("retry-after", 5).send({ error: "Unavailable; send it again" });
  });
  webhookRoute(app, edge);
  hookRoutes(app, edge);
  oauthRoutes(app, edge);
  statusRoutes(app, status);
  return app;
}
