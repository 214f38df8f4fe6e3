import t from "tap";
import { isPublicAddress } from "../tools/web/addresses.ts";
import { createGuardedFetch } from "../tools/web/guarded-fetch.ts";
import { gate, sendJson, serve } from "./support/util.ts";

const rest = gate();
let closedVisits = 0;

async function handler({ url, method, headers }, response, body) {
  const [, status, location] = /^\/(30\d)\/(.*)/.exec(url) ?? [];
  if (status) return response.writeHead(Number(status), { location: location || url }).end();
  if (url !== "/stream") return sendJson(response, 200, { method, headers, body: String(body) });
  response.write("first");
  await rest.opened;
  response.end();
}
const [one, two, closed] = await Promise.all([
  serve(handler),
  serve(handler),
  serve((_request, response) => response.end(String(++closedVisits))),
]);
t.teardown(() => Promise.all([one, two, closed].map((server) => server.close())));
const guarded = createGuardedFetch([`127.0.0.1:${one.port}`, `127.0.0.1:${two.port}`]);
const echo = async (...args) => (await guarded(...args)).json();

t.test("only public ranges count as public", async (t) => {
  const others = `0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.1.1 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1 fec0::1 ff02::1 name`;
  t.same(others.split(/\s+/).filter(isPublicAddress), []);
  t.ok(["8.8.8.8", "172.32.0.1", "::ffff:8.8.8.8", "2606:4700::1111"].every(isPublicAddress));
});

t.test("a loopback server that is not listed is never reached", async (t) => {
  for (const host of ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    const url = `http://${host}:${closed.port}/`;
    await t.rejects(guarded(url), /not on the public internet/, host);
    await t.rejects(guarded(`${one.url}/302/${url}`), /not on the public internet/, `redirect to ${host}`);
  }
  t.equal(closedVisits, 0);
});

t.test("redirects are bounded, and follow the request's mode", async (t) => {
  await t.rejects(guarded(`${one.url}/302/`), /too many/);
  await t.rejects(guarded(`${one.url}/302//end`, { redirect: "error" }), /redirects elsewhere/);
  t.equal((await guarded(`${one.url}/302//end`, { redirect: "manual" })).status, 302);
  t.match(await guarded(`${one.url}/302//end`), { url: `${one.url}/end`, redirected: true });
});

t.test("credentials and bodies stay with their origin", async (t) => {
  const headers = { authorization: "Bearer secret", "x-api-key": "secret" };
  const post = { method: "POST", headers, body: new URLSearchParams({ code: "secret" }) };
  t.match(await echo(`${one.url}/307//end`, post), { method: "POST", headers, body: "code=secret" });
  t.match(await echo(new Request(`${one.url}/303//end`, post)), { method: "GET", headers, body: /^$/ });
  t.notMatch(JSON.stringify(await echo(`${one.url}/302/${two.url}`, post)), "secret");
  await t.rejects(guarded(`${one.url}/307/${two.url}`, post), /another site/);
});

t.test("a response streams, and its signal ends it", async (t) => {
  const ending = new AbortController();
  const reader = (await guarded(`${one.url}/stream`, { signal: ending.signal })).body.getReader();
  t.equal(Buffer.from((await reader.read()).value).toString(), "first");
  ending.abort();
  await t.rejects(reader.read(), { name: "AbortError" });
  rest.open();
});
