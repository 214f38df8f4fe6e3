import { readdir, rm } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import t from "tap";
import { awaitOwnRound, giveWay } from "../lib/bulk-work.ts";
import { createSpools } from "../lib/spool.ts";
import { createTurnstile } from "../lib/turnstile.ts";
import { parserLimits } from "../tools/documents/parser.ts";
import { tempDir } from "./support/util.ts";

t.test("a chat that comes last goes before those that have had a turn, which then alternate", async (t) => {
  const turnstile = createTurnstile({ capacity: 1, perChat: 1 });
  const order = [];
  async function visit(chat) {
    using _pass = await turnstile.enter(chat, 1);
    order.push(chat);
    await setImmediate();
  }
  await Promise.all(["a", "a", "a", "b", "b", "c"].map(visit));
  t.equal(order.join(""), "abcaba");
});

t.test("the capacity and each chat's share hold, and everyone who does not leave gets in", async (t) => {
  const visits = fc.array(
    fc.record({ chat: fc.nat(3), weight: fc.integer({ min: 1, max: 12 }), leaves: fc.boolean() }),
    { maxLength: 40 },
  );
  const holds = fc.asyncProperty(visits, async (all) => {
    const turnstile = createTurnstile({ capacity: 10, perChat: 4 });
    const inside = new Set<{ chat: number; weight: number }>();
    const sum = (some) => some.reduce((total, { weight }) => total + Math.min(weight, 10), 0);
    let isWithin = true;
    async function visit(one) {
      const leaving = new AbortController();
      const entering = turnstile.enter(one.chat, one.weight, leaving.signal);
      if (one.leaves) leaving.abort();
      using _pass = await entering;
      inside.add(one);
      const own = [...inside].filter(({ chat }) => chat === one.chat);
      isWithin &&= sum([...inside]) <= 10 && (own.length === 1 || sum(own) <= 4);
      await setImmediate();
      inside.delete(one);
    }
    const outcomes = await Promise.allSettled(all.map((one) => visit({ ...one })));
    return isWithin && outcomes.every(({ status }, index) => status === "fulfilled" || all[index].leaves);
  });
  await t.resolves(fc.assert(holds, { seed: 1 }));
});

t.test("after a long round bulk work rests, while other work goes on", async (t) => {
  await giveWay();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
  await setImmediate();
  const resting = giveWay().then(() => "bulk work");
  t.equal(await Promise.race([resting, setImmediate("other work")]), "other work");
  t.equal(await resting, "bulk work");
});

t.test("no two pieces of long computing share a round", async (t) => {
  let round = 0;
  const rounds = [];
  const pieces = [1, 1, 1, 2, 2, 3].map((chat) => awaitOwnRound(chat).then(() => rounds.push(round)));
  for (; rounds.length < pieces.length; round++) await setImmediate();
  t.equal(new Set(rounds).size, pieces.length);
});

t.test("a spool gives back any range of what it was given, and leaves no file to see", async (t) => {
  const dir = tempDir();
  t.teardown(() => rm(dir, { recursive: true }));
  const source = Buffer.from(Uint32Array.from({ length: 200_000 }, (_, n) => n).buffer);
  const sizes = fc.array(fc.nat(100_000), { maxLength: 8 });
  const holds = fc.asyncProperty(sizes, fc.nat(), fc.nat(), async (chunks, a, b) => {
    await using spool = createSpools(dir).create(1);
    for (const size of chunks) await spool.append(source.subarray(spool.size, spool.size + size));
    const [start, end] = [a % (spool.size + 1), b % (spool.size + 1)].sort((x, y) => x - y);
    return (
      (await spool.read(start, end)).equals(source.subarray(start, end)) && (await readdir(dir)).length === 0
    );
  });
  await t.resolves(fc.assert(holds, { seed: 1 }));
});

t.test("a small server gets fewer and smaller parsers", async (t) => {
  const inMiB = (memory) => {
    const { processes, maxBytes } = parserLimits(memory * 2 ** 20);
    return [processes, maxBytes / 2 ** 20];
  };
  t.same([512, 1024, 2048, 16_384].map(inMiB), [
    [1, 384],
    [1, 512],
    [3, 512],
    [4, 768],
  ]);
});
