import type { FastifyInstance } from "fastify";
import { sameSecret } from "../../db/vault.ts";
import type { Edge } from "../edge.ts";
import { acceptUpdate, isUpdate } from "./accept.ts";
import { WEBHOOK_PATH, webhookSecret } from "./register.ts";

export function webhookRoute(app: FastifyInstance, edge: Edge): void {
  const secret = webhookSecret(edge.vault);
  const limitGuesses = app.rateLimit({ max: 60, timeWindow: 60_000 });
  app.post(
    WEBHOOK_PATH,
    {
      // Far above any real update, since Telegram would repeat a refused one and hold up its chat.
      bodyLimit: 16 * 2 ** 20,
      // Before the body is read. Only wrong secrets are counted, so Telegram itself is never throttled.
      async onRequest(request, reply) {
        if (sameSecret(String(request.headers["x-telegram-bot-api-secret-token"]), secret)) return;
        await limitGuesses.call(app, request, reply);
        return reply.code(401).send({ error: "Wrong secret" });
      },
    },
    async (request, reply) => {
      if (!isUpdate(request.body)) return reply.code(400).send({ error: "Not a Telegram update" });
      await acceptUpdate(edge, request.body);
      return reply.send();
    },
  );
}
