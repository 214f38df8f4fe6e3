/** The program of a parser process. Skye imports only its types. */
import { Worker } from "node:worker_threads";
import { Fault } from "../../db/fault.ts";
import { encodeMp3 } from "../media/mp3.ts";
import { extract } from "./extract.ts";
import { shrinkPicture } from "./picture.ts";

const TASKS = { extract, shrinkPicture, encodeMp3 };

export type Tasks = typeof TASKS;

export interface Reply {
  value?: unknown;
  refusal?: string;
  /** It holds so much memory that the next file would be short of it. */
  bloated: boolean;
}

const MAX_MEMORY_BYTES = 768 * 2 ** 20;

// On its own thread, since a parser may never yield. It also ends a process that Skye has left behind.
const WATCHDOG = `setInterval(() => {
  if (process.memoryUsage.rss() > ${MAX_MEMORY_BYTES} || process.ppid !== ${process.ppid})
    process.kill(process.pid, "SIGKILL");
}, 50)`;
new Worker(WATCHDOG, { eval: true }).unref();

async function answer({ name, input }: { name: keyof Tasks; input: never }): Promise<void> {
  const outcome = await TASKS[name](input).then(
    (value) => ({ value }),
    (error: unknown) => ({
      refusal: error instanceof Fault ? error.message : "It is damaged, or in a format that cannot be read.",
    }),
  );
  process.send?.({ ...outcome, bloated: process.memoryUsage.rss() > MAX_MEMORY_BYTES / 2 } satisfies Reply);
}

process.on("message", (task) => void answer(task as never));
