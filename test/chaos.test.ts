import t from "tap";
import { storm } from "./chaos/storm.ts";

t.setTimeout(240_000);

t.test("a short chaos run is clean", async (t) => {
  const blows = ["kills", "short freezes", "Postgres kills"];
  const { findings, counts } = await storm(t, { seed: 1, size: 500, rate: 50, blows });
  t.same(findings, []);
  t.equal(counts.updates + counts.hooks, 500);
  t.ok(counts.answered > 100);
});
