import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Polls until `probe` returns something truthy, and returns that. */
export async function until(probe, what = String(probe), timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`);
    await sleep(10);
  }
}

/** A promise that the test opens when it is ready, so that no test depends on timing. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return { opened: promise, open: () => resolve(undefined) };
}

/** An HTTP server on loopback. `handler` gets the request, the response and the body as `read` gives it. */
export async function serve(handler, read = (request) => request.toArray()) {
  const server = createServer((request, response) => {
    read(request)
      .then(
        (chunks) => handler(request, response, Buffer.concat(chunks)),
        () => response.destroy(),
      )
      .catch((error) => {
        response.destroy();
        throw error;
      });
  });
  server.keepAliveTimeout = 60_000;
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const { port } = server.address();
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    async close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** A port below the range that the system hands out by itself, so that nothing takes it meanwhile. */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 20_000);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => null)) {
      await once(server.close(), "close");
      return port;
    }
  }
}

export function tempDir() {
  return mkdtempSync(join(tmpdir(), "skye-test-"));
}
