/** Reading time, CPU and memory, of a process together with its Postgres. Linux only. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const TICK_MS = 10;

function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The fields of `stat` after the program's name. */
const statOf = (pid) => proc(pid, "stat").split(") ").at(-1).split(" ").map(Number);

function family(pid, dataDir) {
  const postmaster = Number.parseInt(readFileSync(join(dataDir, "postgres/postmaster.pid"), "utf8"));
  return [
    pid,
    postmaster,
    ...readdirSync("/proc").filter((other) => /^\d+$/.test(other) && statOf(other)[1] === postmaster),
  ];
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** User and system time, with that of children that have ended. */
export const cpuMs = (pid, dataDir) =>
  TICK_MS * sum(family(pid, dataDir).flatMap((member) => statOf(member).slice(11, 15)));

/** Postgres's processes share much, so theirs is the proportional size. Node's is its whole resident size. */
export const memoryMiB = (pid, dataDir) =>
  sum(
    family(pid, dataDir).map((member) =>
      Number(
        new RegExp(`^${member === pid ? "Rss" : "Pss"}: +(\\d+)`, "m").exec(
          proc(member, "smaps_rollup"),
        )?.[1] ?? 0,
      ),
    ),
  ) / 1024;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(task) {
  const startedAt = performance.now();
  await task();
  return performance.now() - startedAt;
}

export function printTable(head, rows) {
  const shown = (cell) =>
    typeof cell === "number" ? cell.toFixed(cell < 10 ? 2 : cell < 100 ? 1 : 0) : cell;
  console.log(`\n| ${head.join(" | ")} |\n|${"---|".repeat(head.length)}`);
  for (const row of rows) console.log(`| ${row.map(shown).join(" | ")} |`);
}

/** Stands in for a test where the harness wants one, and tears down in the end. */
export async function withTeardown(task) {
  const teardowns = [];
  try {
    await task({ teardown: (step) => teardowns.unshift(step) });
  } finally {
    for (const step of teardowns) await step();
  }
}
