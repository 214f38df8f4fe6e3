/** The one fetch for addresses that users or models supply. It reaches the public internet only. */
import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import type { Dispatcher } from "undici";
import { ToolError } from "../../agent/tool.ts";

/** The guard would not follow an address. Its message names no address, so it may be logged and shown. */
export class FetchRefusal extends ToolError {}

const MAX_REDIRECTS = 5;
const CONNECT_TIMEOUT_MS = 10_000;
const REDIRECTS = [301, 302, 303, 307, 308];
/** Any other header may be a credential, so it stays with the origin that it was meant for. */
const HARMLESS_HEADERS = ["accept", "accept-language", "user-agent"];

const hostAndPort = ({ hostname, port, protocol }: Pick<URL, "hostname" | "port" | "protocol">) =>
  `${hostname.replace(/^\[|\]$/g, "")}:${port || (protocol === "https:" ? 443 : 80)}`;

/** The check sits in the connector, so the address that was vetted is the one that is dialled. */
async function createDispatcher(allowedPrivateHosts: string[]): Promise<Dispatcher> {
  const [{ Agent, buildConnector }, { isPublicAddress }] = await Promise.all([
    import("undici"),
    import("./addresses.ts"),
  ]);
  const refusal = () => new FetchRefusal("That address is not on the public internet.");
  const vettedLookup: LookupFunction = (hostname, options, done) =>
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) done(error, []);
      else if (!found.every(({ address }) => isPublicAddress(address))) done(refusal(), []);
      else if (options.all) done(null, found);
      else done(null, found[0]!.address, found[0]!.family);
    });
  const allowed = new Set(
    allowedPrivateHosts.flatMap((host) => URL.parse(`http://${host}`) ?? []).map(hostAndPort),
  );
  const connectFreely = buildConnector({ timeout: CONNECT_TIMEOUT_MS });
  const connectVetted = buildConnector({ timeout: CONNECT_TIMEOUT_MS, lookup: vettedLookup });
  return new Agent({
    connect(target, done) {
      if (allowed.has(hostAndPort(target))) return connectFreely(target, done);
      // A literal address is never looked up.
      const host = target.hostname.replace(/^\[|\]$/g, "");
      if (isIP(host) && !isPublicAddress(host)) return done(refusal(), null);
      connectVetted(target, done);
    },
  });
}

function checkUrl(url: URL | null): URL {
  if (!url || !/^https?:$/.test(url.protocol)) throw new FetchRefusal("Only http and https addresses work.");
  if (url.username || url.password) throw new FetchRefusal("An address may not hold a name or password.");
  return url;
}

/** The caller sets the time limit, through `signal`, and bounds what it reads of the body. */
export function createGuardedFetch(allowedPrivateHosts: string[]): typeof fetch {
  let dispatching: Promise<Dispatcher> | undefined;

  return async (input, init) => {
    let url = checkUrl(URL.parse(input instanceof Request ? input.url : String(input)));
    const request = new Request(input, init);
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    let { method } = request;
    let headers = [...request.headers];
    // Kept whole, since a redirect may ask for it again.
    let body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    const dispatcher = await (dispatching ??= createDispatcher(allowedPrivateHosts));
    const undici = await import("undici");

    for (let hops = 0; ; hops++) {
      const response = await undici
        .fetch(url, { method, headers, body, signal, dispatcher, redirect: "manual" })
        .catch((error: Error) => Promise.reject(error.cause instanceof FetchRefusal ? error.cause : error));
      const { status, statusText } = response;
      const location = REDIRECTS.includes(status) ? response.headers.get("location") : null;
      if (location === null || request.redirect === "manual") {
        // Callers test for the global class, which undici's own is not.
        const stream = response.body as ReadableStream | null;
        const result = new Response(stream, { status, statusText, headers: [...response.headers] });
        return Object.defineProperties(result, { url: { value: url.href }, redirected: { value: hops > 0 } });
      }
      await response.body?.cancel().catch(() => {});
      if (request.redirect === "error") throw new FetchRefusal("The address redirects elsewhere.");
      if (hops === MAX_REDIRECTS) throw new FetchRefusal("The address redirects too many times.");

      // Headers arrive as Latin-1, and servers write UTF-8 in this one.
      const next = checkUrl(URL.parse(Buffer.from(location, "latin1").toString(), url.href));
      if ((status === 303 && method !== "HEAD") || (status < 303 && method === "POST")) {
        [method, body] = ["GET", undefined];
        headers = headers.filter(([name]) => !name.startsWith("content-"));
      }
      if (next.origin !== url.origin) {
        // An OAuth request carries its secrets in the body.
        if (body) throw new FetchRefusal("The address redirects a request's body to another site.");
        headers = headers.filter(([name]) => HARMLESS_HEADERS.includes(name));
      }
      url = next;
    }
  };
}
