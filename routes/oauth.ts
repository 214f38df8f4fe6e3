import type { FastifyInstance } from "fastify";
import { takeSignIn } from "../db/connections.ts";
import { addJob } from "../db/jobs.ts";
import { languageOf } from "../db/scopes.ts";
import { CALLBACK_PATH } from "../tools/connections/credentials.ts";
import type { Edge } from "./edge.ts";
import type { Attempt } from "./telegram/commands/connections/adding.ts";
import { words } from "./telegram/commands/connections/words.ts";
import { languageFrom } from "./telegram/wording.ts";

/** The page is plain text, so nothing in it can be markup. */
const HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
};

export function oauthRoutes(app: FastifyInstance, { db, vault }: Edge): void {
  const options = { exposeHeadRoute: false, config: { rateLimit: { max: 60, timeWindow: 60_000 } } };
  app.get<{ Querystring: Record<string, unknown> }>(CALLBACK_PATH, options, async (request, reply) => {
    const { state, code } = request.query;
    const [status, text] = await db.transaction().execute(async (tx): Promise<[number, string]> => {
      const scope = typeof state === "string" ? await takeSignIn(tx, state) : undefined;
      if (!scope) return [400, words[languageFrom(request.headers["accept-language"])].page.stale];
      const { page } = words[languageOf(scope)];
      if (typeof code !== "string" || !code) return [400, page.refused];
      const payload: Attempt = { id: scope.connection_id, code: vault.seal(code) };
      await addJob(tx, { scopeId: scope.id, topic: 0, kind: "connections", origin: "command", payload });
      return [200, page.done(scope.title)];
    });
    return reply.code(status).headers(HEADERS).send(text);
  });
}
