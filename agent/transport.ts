import { request as http, type IncomingMessage } from "node:http";
import { request as https } from "node:https";
import { Readable } from "node:stream";

const LINGER_MS = 5000;

/** The SDK stops reading at the last event. Cancelling there would cost the next call a TLS handshake. */
async function* keepingConnection(incoming: IncomingMessage): AsyncGenerator<Buffer> {
  try {
    yield* incoming.iterator({ destroyOnReturn: false });
  } finally {
    if (!incoming.complete) setTimeout(() => incoming.complete || incoming.destroy(), LINGER_MS).unref();
    incoming.resume();
  }
}

function toResponse(incoming: IncomingMessage): Response {
  const { statusCode = 502 } = incoming.on("error", () => {});
  if (statusCode === 200)
    return Object.defineProperty(new Response(), "body", { value: keepingConnection(incoming) });
  return new Response(Readable.toWeb(incoming) as ReadableStream, {
    // A redirect is not followed, so that the key goes nowhere else. It means that the address is wrong.
    status: statusCode < 400 || statusCode > 599 ? 404 : statusCode,
    headers: { "retry-after": incoming.headers["retry-after"] ?? "" },
  });
}

/**
 * As much of `fetch` as the SDK needs for a streamed chat request. The built-in one keeps each request
 * in memory until a full collection, and ends any call after five silent minutes.
 */
export function leanFetch(
  input: string | URL | Request,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const url = new URL(input as string);
  return new Promise((resolve, reject) => {
    const options = { method, headers: Object.fromEntries(headers as Headers) };
    const request = (url.protocol === "https:" ? https : http)(url, options, (incoming) =>
      resolve(toResponse(incoming)),
    );
    // Not the `signal` option, whose error has no listener once the socket is back in the pool.
    signal?.addEventListener("abort", () => request.destroy(), { once: true });
    request.on("error", reject).end(body as string);
  });
}
