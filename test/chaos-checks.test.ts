import t from "tap";
import { storm } from "./chaos/storm.ts";

t.setTimeout(240_000);

async function failedWithout(t, without) {
  const { findings } = await storm(t, { seed: 1, size: 150, rate: 50, blows: [], without });
  return findings.map(({ check }) => check);
}

t.test("without the chat lock, the checks find turns that overlap", async (t) => {
  t.ok((await failedWithout(t, "lock")).includes("alone"));
});

t.test("without deduplication, the checks find inputs that counted twice", async (t) => {
  t.ok((await failedWithout(t, "dedup")).includes("once"));
});
