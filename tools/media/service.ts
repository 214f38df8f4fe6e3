/** What the calls to picture, speech and transcription endpoints share. */
import { setTimeout as sleep } from "node:timers/promises";
import { APIError, type OpenAI } from "openai";
import { clientFor, type Endpoint } from "../../agent/endpoint.ts";
import { classify } from "../../agent/model-error.ts";

const RETRY_MS = 500;
const MAX_WAIT_MS = 10_000;

export function statusOf(error: unknown): number | undefined {
  return error instanceof APIError ? (error as APIError).status : undefined;
}

/** Tries once more when the service says that it is busy or failed. The time limit covers the body too. */
export async function callService<T>(
  endpoint: Endpoint,
  limits: { signal: AbortSignal; timeoutMs: number },
  call: (client: OpenAI, options: { signal: AbortSignal }) => Promise<T>,
): Promise<T> {
  const signal = AbortSignal.any([limits.signal, AbortSignal.timeout(limits.timeoutMs)]);
  const client = clientFor(endpoint);
  try {
    return await call(client, { signal });
  } catch (error) {
    const { transient, status, retryAfterMs } = classify(error);
    if (!transient || !status || retryAfterMs > MAX_WAIT_MS) throw error;
    await sleep(retryAfterMs || RETRY_MS, undefined, { signal });
    return call(client, { signal });
  }
}
