/** The program of a parser process. Skye imports only its types. */
import { writeFile } from "node:fs/promises";
import { getPriority, setPriority } from "node:os";
import { Worker } from "node:worker_threads";
import { Fault } from "../../db/fault.ts";
import { slimMessage } from "../connections/slimming.ts";
import { encodeMp3 } from "../media/mp3.ts";
import { extract } from "./extract.ts";
import { shrinkPicture } from "./picture.ts";

const TASKS = { extract, shrinkPicture, encodeMp3, slimMessage };

export type Tasks = typeof TASKS;

/** Each order gets one answer. A file travels in chunks both ways, so that Skye never holds a whole one. */
export type Order =
  | { kind: "begin"; size: number }
  | { kind: "chunk"; chunk: Buffer }
  | { kind: "run"; task: keyof Tasks; options: unknown }
  | { kind: "read"; start: number; end: number };

export interface Reply {
  value?: unknown;
  /** The size of the value's `output`, which stays here to be read. */
  outputSize?: number;
  refusal?: string;
  /** It holds so much memory that the next file would be short of it. */
  bloated: boolean;
}

const MAX_MEMORY_BYTES = Number(process.argv[2]);

// On its own thread, since a parser may never yield. It also ends a process that Skye has left behind.
const WATCHDOG = `setInterval(() => {
  if (process.memoryUsage.rss() > ${MAX_MEMORY_BYTES} || process.ppid !== ${process.ppid})
    process.kill(process.pid, "SIGKILL");
}, 50)`;
new Worker(WATCHDOG, { eval: true }).unref();

// Where cores are short, answers come before parsing.
setPriority(Math.min(19, getPriority() + 5));
// Where memory runs out all the same, Linux is to end this process and not Skye.
void writeFile("/proc/self/oom_score_adj", "1000").catch(() => {});

/** The file that is coming in, and then the output that is going out. */
let bytes: Buffer = Buffer.alloc(0);
let filled = 0;

async function run(task: keyof Tasks, options: unknown): Promise<Omit<Reply, "bloated">> {
  const input = bytes;
  bytes = Buffer.alloc(0);
  try {
    const value = await TASKS[task](input, options as never);
    if (!("output" in value)) return { value };
    bytes = value.output;
    return { value: { ...value, output: undefined }, outputSize: bytes.length };
  } catch (error) {
    return {
      refusal: error instanceof Fault ? error.message : "It is damaged, or in a format that cannot be read.",
    };
  }
}

async function answer(order: Order): Promise<Reply | Buffer | true> {
  switch (order.kind) {
    case "begin":
      [bytes, filled] = [Buffer.alloc(order.size), 0];
      return true;
    case "chunk":
      filled += order.chunk.copy(bytes, filled);
      return true;
    case "run":
      return {
        ...(await run(order.task, order.options)),
        bloated: process.memoryUsage.rss() > MAX_MEMORY_BYTES / 2,
      };
    case "read":
      return bytes.subarray(order.start, order.end);
  }
}

process.on("message", (order: Order) => void answer(order).then((reply) => process.send?.(reply)));
