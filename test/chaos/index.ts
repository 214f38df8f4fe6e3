/** `npm run chaos`; see docs/reliability.md. */
import { spawnSync } from "node:child_process";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { parseArgs } from "node:util";
import { z } from "zod";
import { SABOTAGE } from "./audit.ts";
import { CHECKS } from "./checks.ts";
import { fullDisk } from "./disk.ts";
import { hog } from "./hog/index.ts";
import { soak } from "./soak.ts";
import { storm } from "./storm.ts";

const USAGE = `Usage: npm run chaos -- [--seed N] [--size N] [--rate N] [--polling] [--without lock|dedup|scopes]
       npm run chaos -- soak [--seed N] [--minutes N]
       npm run chaos -- disk [--seed N]
       npm run chaos -- hog [--polling] [--only WORDS]`;
const MODES = { storm, soak, disk: fullDisk, hog };
const SHOWN_FINDINGS = 5;

const upTo = (max) => z.coerce.number().int().min(1).max(max);
const OPTIONS = z.object({
  mode: z.enum(Object.keys(MODES)).default("storm"),
  seed: upTo(2 ** 32).default(1),
  size: upTo(100_000).optional(),
  rate: upTo(1000).optional(),
  minutes: upTo(240).optional(),
  without: z.enum(Object.keys(SABOTAGE)).optional(),
  only: z.string().optional(),
  polling: z.boolean().optional(),
  unshared: z.boolean().optional(),
});

function readOptions() {
  const text = { type: "string" };
  const flag = { type: "boolean" };
  const options = {
    seed: text,
    size: text,
    rate: text,
    minutes: text,
    without: text,
    only: text,
    polling: flag,
    unshared: flag,
  };
  try {
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    return OPTIONS.parse({ ...values, mode: positionals[0] });
  } catch (error) {
    console.error(`${error instanceof z.ZodError ? z.prettifyError(error) : error.message}\n${USAGE}`);
    process.exit(2);
  }
}

function report({ counts, findings, table, chats, blows, startedAt, checks: ownChecks }) {
  if (blows && findings.length > 0)
    for (const { kind, from, to, victim = "Postgres" } of blows)
      console.log(`${from - startedAt} to ${to - startedAt} ms: ${kind}, ${victim}`);
  if (chats) console.log(`${String(chats.length).padStart(7)}  chats`);
  for (const what of Object.keys(counts).sort((a, b) => a.localeCompare(b)))
    console.log(`${String(counts[what]).padStart(7)}  ${what}`);
  if (table) console.table(table);
  const checks: Record<string, string> = ownChecks ?? {
    ...CHECKS,
    ...(table && { flat: "nothing kept growing" }),
  };
  for (const [name, promise] of Object.entries(checks)) {
    const own = findings.filter(({ check }) => check === name);
    console.log(own.length === 0 ? `ok      ${promise}` : `FAILED  ${promise} (${own.length})`);
    for (const { detail } of own.slice(0, SHOWN_FINDINGS)) console.log(`          ${detail}`);
  }
}

const { mode, unshared, ...options } = readOptions();
if (mode === "disk" && !unshared) {
  // In a mount namespace of its own, the tmpfs is seen by nobody else and cannot outlive the run.
  const again = ["--mount", process.execPath, ...process.argv.slice(1), "--unshared"];
  const { status, error } = spawnSync("unshare", again, { stdio: "inherit" });
  if (error) console.error("The full-disk run needs Linux, root and unshare.");
  process.exit(status ?? 1);
}

const startedAt = Date.now();
// The checks go by the clock, which says little once the stand-ins are starved of CPU.
const delay = monitorEventLoopDelay();
delay.enable();
{
  await using cleanup = new AsyncDisposableStack();
  const interrupted = new Promise((_, reject) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => reject(new Error("Interrupted")));
    process.once("unhandledRejection", reject);
  });
  const world = await Promise.race([
    MODES[mode]({ teardown: (task) => cleanup.defer(task) }, options),
    interrupted,
  ]);
  world.counts["ms, the longest that this script was kept waiting"] = Math.round(delay.max / 1e6);
  report(world);
  console.log(`${mode}, seed ${options.seed}: ${Math.round((Date.now() - startedAt) / 1000)} s`);
  process.exitCode = world.findings.length > 0 ? 1 : 0;
}
process.exit();
