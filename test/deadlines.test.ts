/** A server's time limit covers its own delays, and none of Skye's. */
import { mock } from "node:test";
import t from "tap";
import { createLargeMessages } from "../tools/connections/large-messages.ts";
import { download } from "../tools/web/download.ts";
import { serve, until } from "./support/util.ts";

const signal = new AbortController().signal;

async function siteThat(t, answer) {
  const site = await serve(async (_request, response) => answer(response));
  mock.timers.enable({ apis: ["setInterval"] });
  t.teardown(() => (mock.timers.reset(), site.close()));
  return site.url;
}

t.test("a download that waits minutes for its turn at the disk arrives whole", async (t) => {
  const url = await siteThat(t, (response) => response.end(Buffer.alloc(1_000_000)));
  async function keepSlowly(body) {
    let size = 0;
    for await (const chunk of body) {
      mock.timers.tick(60_000);
      size += chunk.length;
    }
    return { size };
  }
  t.equal((await download(fetch, url, keepSlowly, signal)).file.size, 1_000_000);
});

t.test("a site that stalls within its body runs out of time", async (t) => {
  const url = await siteThat(t, (response) => response.write("the start"));
  async function keep(body) {
    for await (const _chunk of body) setImmediate(() => mock.timers.tick(30_000));
  }
  await t.rejects(download(fetch, url, keep, signal), /did not answer within 30 seconds/);
});

t.test("a connection's answer is held up for as long as it waits for the disk", async (t) => {
  const turnAtDisk = Promise.withResolvers();
  const spools = { create: () => ({ size: 0, append: () => turnAtDisk.promise }) };
  const large = createLargeMessages({ spools, scopeId: 1 });
  const filter = large.filterFor("application/json");
  void filter.readable.getReader().read();
  t.notOk(large.isHeldUp());

  const writing = filter.writable.getWriter().write(Buffer.from("{"));
  await until(large.isHeldUp, "the wait to be noticed");
  turnAtDisk.resolve();
  await writing;
  t.notOk(large.isHeldUp());
});
