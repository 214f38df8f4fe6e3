import { once } from "node:events";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { acceptHook, findDelivery, listRuns } from "../../db/automation-runs.ts";
import { findHook, type Automation } from "../../db/automations.ts";
import { maskSecrets } from "../../db/vault.ts";
import { createTurnstile } from "../../lib/turnstile.ts";
import type { Edge } from "../edge.ts";
import { passes, readBody } from "./events.ts";
import { deliveryOf, eventOf, holdsSecret } from "./senders.ts";

interface Route {
  Params: { id: string; run?: string };
  Body: Buffer | undefined;
}
type Request = FastifyRequest<Route>;

const MAX_BODY_BYTES = 2 ** 20;
const SMALL_BODY_BYTES = 2 ** 15;
const PER_MINUTE = { guesses: 30, address: 1200, automation: 120 };
const BACKLOG_RETRY_SECONDS = 30;
const WRONG_SECRET = "Wrong secret, or no such automation";

const idOf = (text = "") => (/^\d{1,15}$/.test(text) ? Number(text) : 0);

/** The server's error handler answers with its status and message. */
const refusal = (statusCode: number, message: string) => Object.assign(new Error(message), { statusCode });

function tooMany(reply: FastifyReply, seconds: number, message: string): Error {
  reply.header("retry-after", Math.max(1, seconds));
  return refusal(429, message);
}

function routes(app: FastifyInstance, { db, vault }: Edge): void {
  function limiter(max: number, key?: { keyGenerator: (request: FastifyRequest) => number }) {
    const count = app.createRateLimit({ max, timeWindow: 60_000, ...key });
    return async (request: Request, reply: FastifyReply) => {
      const limit = await count(request);
      if (!limit.isAllowed && limit.isExceeded) throw tooMany(reply, limit.ttlInSeconds, "Too many requests");
    };
  }
  // Wrong secrets have a count of their own, so that they cannot use up a real sender's allowance.
  const limitGuesses = limiter(PER_MINUTE.guesses);
  const limitAddress = limiter(PER_MINUTE.address);
  const limitAutomation = limiter(PER_MINUTE.automation, {
    keyGenerator: (request) => idOf((request as Request).params.id),
  });

  async function authorise(request: Request, reply: FastifyReply): Promise<Automation> {
    const hook = await findHook(db, idOf(request.params.id));
    if (!hook || !holdsSecret(vault, hook, request.headers, request.body ?? Buffer.alloc(0))) {
      await limitGuesses(request, reply);
      throw refusal(401, WRONG_SECRET);
    }
    await limitAddress(request, reply);
    return hook;
  }

  // Signatures are over the bytes as they were sent.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));

  // A chat's events take turns at its row. They wait here, and not each on a connection that others need.
  const accepting = createTurnstile({ capacity: Infinity, perChat: 1 });
  // A secret is checked against the whole body, so anyone can make Skye hold one. Large ones take turns.
  const largeBodies = createTurnstile({ capacity: 24 * MAX_BODY_BYTES, perChat: 4 * MAX_BODY_BYTES });
  async function awaitRoom(request: Request, reply: FastifyReply): Promise<void> {
    const size = Math.min(Number(request.headers["content-length"] ?? MAX_BODY_BYTES), MAX_BODY_BYTES);
    if (size <= SMALL_BODY_BYTES) return;
    const closed = once(reply.raw, "close").catch(() => {});
    const pass = await largeBodies.enter(request.ip, size);
    void closed.then(() => pass[Symbol.dispose]());
  }

  app.post<Route>(
    "/automations/:id/hook",
    { bodyLimit: MAX_BODY_BYTES, onRequest: awaitRoom },
    async (request, reply) => {
      const { headers } = request;
      const hook = await authorise(request, reply);
      const delivery = deliveryOf(headers);
      const earlier = delivery && (await findDelivery(db, hook, delivery));
      if (earlier) return { run: earlier, duplicate: true };
      if (hook.paused) throw refusal(409, "This automation is paused");
      if (headers["x-github-event"] === "ping") return { ignored: "ping" };
      const body = await readBody(request.body ?? Buffer.alloc(0), headers["content-type"]);
      if (body === undefined) throw refusal(400, "The form cannot be read");
      const event = { event: eventOf(headers), body: maskSecrets(body) };
      if (hook.filter && !passes(hook.filter, event)) return { ignored: "filter" };
      await limitAutomation(request, reply);
      using _turn = await accepting.enter(hook.scope_id, 1);
      const accepted = await acceptHook(db, hook, { ...event, delivery });
      if (accepted === "gone") throw refusal(401, WRONG_SECRET);
      if (accepted === "backlog") throw tooMany(reply, BACKLOG_RETRY_SECONDS, "Too many events are waiting");
      return reply.code(accepted.duplicate ? 200 : 202).send(accepted);
    },
  );

  app.get<Route>("/automations/:id/runs/:run", async (request, reply) => {
    const [run] = await listRuns(db, await authorise(request, reply), { id: idOf(request.params.run) });
    if (!run) throw refusal(404, "No such run");
    return { run: run.id, state: run.state, created_at: run.created_at, finished_at: run.finished_at };
  });
}

export function hookRoutes(app: FastifyInstance, edge: Edge): void {
  // A context of their own, which keeps the raw body parser from the other routes.
  app.register(async (own) => routes(own, edge));
}
