/** Skye behind a real nginx, with the configuration that the manual gives. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "../db/package.ts";
import { createHook } from "./support/automations.ts";
import { startMcp } from "./support/mcp.ts";
import { prepareSkye } from "./support/skye.ts";
import { freePort, tempDir, until } from "./support/util.ts";

const program = ["/usr/sbin", ...process.env.PATH.split(":")]
  .map((dir) => join(dir, "nginx"))
  .find(existsSync);
if (!program || process.platform !== "linux") {
  t.plan(0, "these tests need Linux and nginx");
  process.exit(0);
}

const [front, back] = [await freePort(), await freePort()];
const publicUrl = `http://127.0.0.1:${front}/skye`;
const signed = await startMcp(t, { oauth: true });
const skye = await prepareSkye(t, {
  SKYE_PUBLIC_URL: publicUrl,
  // Senders call from other loopback addresses, which must not count as proxies.
  SKYE_TRUST_PROXY: "127.0.0.1",
  SKYE_ALLOWED_PRIVATE_HOSTS: signed.host,
  SKYE_METRICS_TOKEN: "token",
});

const dir = tempDir();
chmodSync(dir, 0o755);
writeFileSync(
  join(dir, "nginx.conf"),
  `daemon off; pid pid; events {} http {
    access_log off;
    ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
    server {
      listen 127.0.0.1:${front};
      ${readFileSync(packagePath("deploy/nginx.conf"), "utf8").replace(":8080", `:${back}`)}
    }
  }`,
);
const nginx = spawn(program, ["-p", dir, "-c", "nginx.conf", "-e", "error.log"], { stdio: "ignore" });
t.teardown(async () => {
  if (nginx.kill()) await once(nginx, "exit");
  rmSync(dir, { recursive: true });
});
await skye.spawn({ SKYE_PORT: back });
await until(async () => (await fetch(`${publicUrl}/readyz`).catch(() => null))?.ok, "nginx");
// Updates go where Telegram was told to send them.
skye.process.url = skye.telegram.webhook.url.replace("/telegram/webhook", "");

/** A request from the address 127.0.0.`from`. */
async function call(from, url, { method = "POST", headers = {}, body = "" } = {}) {
  const options = { method, headers, localAddress: `127.0.0.${from}` };
  const [response] = await once(request(url, options).end(body), "response");
  await response.toArray();
  return response;
}

/** How often each status came, for one request made many times. */
async function tally(count, send) {
  const statuses = {};
  for (let done = 0; done < count; done += 10) {
    const batch = Array.from({ length: Math.min(10, count - done) }, (_, index) => send(done + index));
    for (const { statusCode } of await Promise.all(batch))
      statuses[statusCode] = (statuses[statusCode] ?? 0) + 1;
  }
  return statuses;
}

const bearer = ({ secret }) => ({ authorization: `Bearer ${secret}` });
const forged = (index) => ({ headers: { "x-forwarded-for": `203.0.113.${index}` } });

t.test("Telegram's webhook works under a prefix, and guesses count against their real address", async (t) => {
  const { url } = skye.telegram.webhook;
  t.equal(url, `${publicUrl}/telegram/webhook`);
  t.same(await tally(62, (index) => call(2, url, forged(index))), { 401: 60, 429: 2 });
  t.equal((await call(3, url)).statusCode, 401);
  t.equal((await skye.person().ask("through nginx")).text, "echo: through nginx");
  t.equal((await fetch(`${publicUrl}/metrics`, { headers: bearer({ secret: "token" }) })).status, 404);
});

t.test("a hook's address has the prefix, and its largest body gets through", async (t) => {
  const ann = skye.person();
  const hook = await createHook(ann, { task: "Ping", verbatim: true });
  t.equal(hook.url, `${publicUrl}/automations/${hook.id}/hook`);
  const { run } = await (await hook.post("x".repeat(2 ** 20))).json();
  t.equal((await ann.next()).text, "Ping");
  t.match(await (await hook.run(run)).json(), { run });
  t.same(await tally(32, (index) => call(4, hook.url, forged(index))), { 401: 30, 429: 2 });
  t.equal((await call(5, hook.url)).statusCode, 401);
});

t.test("a sign-in returns to the public address, where guesses are limited", async (t) => {
  const ann = skye.person();
  const { text } = await ann.ask(`/connections add signed ${signed.url}`);
  const callback = (await fetch(/http\S+/.exec(text)[0], { redirect: "manual" })).headers.get("location");
  t.equal(callback.split("?")[0], `${publicUrl}/connections/callback`);
  const guess = (index) =>
    call(6, `${publicUrl}/connections/callback?state=x`, { method: "GET", ...forged(index) });
  t.same(await tally(61, guess), { 400: 60, 429: 1 });
  t.equal((await call(7, callback, { method: "GET" })).statusCode, 200);
  t.match((await ann.next()).text, "signed is connected");
});

t.test("one automation takes 120 events a minute, from all addresses together", async (t) => {
  const ann = skye.person();
  const [busy, calm] = [await createHook(ann, { verbatim: true }), await createHook(ann, { verbatim: true })];
  const send = (index) => call(10 + (index % 3), busy.url, { headers: bearer(busy) });
  // In halves, so that the backlog's own limit is not what refuses.
  for (const _ of [1, 2]) {
    t.same(await tally(60, send), { 202: 60 });
    await skye.settled();
  }
  t.match(await send(0), { statusCode: 429, headers: { "retry-after": /^\d+$/ } });
  t.equal((await call(10, calm.url, { headers: bearer(calm) })).statusCode, 202);
});

t.test("one address may make 1200 requests a minute, to all automations together", async (t) => {
  const create = () => createHook(skye.person(), { verbatim: true, filter: ["event=never"] });
  const hooks = [await create(), await create()];
  const send = (from, hook) => call(from, hook.url, { headers: bearer(hook) });
  t.same(await tally(1200, (index) => send(20, hooks[index % 2])), { 200: 1200 });
  t.match(await send(20, hooks[0]), { statusCode: 429, headers: { "retry-after": /^\d+$/ } });
  t.equal((await send(21, hooks[0])).statusCode, 200);
});
