/** `npm run bench [-- PART...]`. Prints Markdown tables; docs/performance.md has the method. */
import { withTeardown } from "./measure.ts";
import { paths } from "./paths.ts";
import { sandbox } from "./sandbox.ts";
import { scale } from "./scale.ts";
import { turns } from "./turns.ts";

const PARTS = { turns, scale, sandbox, paths };
const asked = process.argv.slice(2);

for (const name of asked.length > 0 ? asked : Object.keys(PARTS)) {
  if (!PARTS[name]) throw new Error(`The parts are: ${Object.keys(PARTS).join(", ")}`);
  await withTeardown(PARTS[name]);
}
process.exit();
