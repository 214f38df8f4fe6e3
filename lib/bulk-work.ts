/**
 * Keeps the event loop's rounds short. A plain answer takes some twenty rounds, so it waits twenty times
 * for whatever fills each of them. The state is the module's, since a process has one loop.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { createTurnstile } from "./turnstile.ts";

const SHORT_ROUND_MS = 2;
const REST_PER_ROUND = 2;
/** So that bulk work goes on, however busy the loop is with other things. */
const MAX_REST_MS = 50;

const rounds = createTurnstile({ capacity: 1, perChat: 1 });
let isTiming = false;
let rest: Promise<void> | undefined;

function timeRound(): void {
  const startedAt = performance.now();
  isTiming = true;
  setImmediate(() => {
    const tookMs = performance.now() - startedAt;
    isTiming = false;
    if (tookMs <= SHORT_ROUND_MS) return;
    rest = sleep(Math.min(tookMs * REST_PER_ROUND, MAX_REST_MS)).then(() => (rest = undefined));
  });
}

/** Call it between the pieces of a long job. After a long round all such jobs rest, and otherwise none waits. */
export async function giveWay(): Promise<void> {
  await rest;
  if (!isTiming) timeRound();
}

/** For pieces that compute at length: one chat's goes on in each round. */
export async function awaitOwnRound(scopeId: number): Promise<void> {
  const pass = await rounds.enter(scopeId, 1);
  await giveWay();
  setImmediate(() => pass[Symbol.dispose]());
}
