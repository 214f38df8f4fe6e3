/**
 * Strangers' files are parsed in child processes. A thread would not do: its limits cover neither
 * buffers nor native code, and a decoder's crash would take Skye with it.
 */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { totalmem } from "node:os";
import { extname, join } from "node:path";
import { ToolError } from "../../agent/tool.ts";
import { MIB } from "../../lib/byte-budget.ts";
import { chunksOf, type FileData } from "../../lib/file-data.ts";
import { createTurnstile } from "../../lib/turnstile.ts";
import type { Order, Reply, Tasks } from "./child.ts";

export interface Parsing<Name extends keyof Tasks> {
  task: Name;
  data: FileData;
  options?: Parameters<Tasks[Name]>[1];
  /** Takes the task's `output`, which is too large for one message and can be read only until this ends. */
  drain?(this: void, output: FileData): Promise<void>;
}

type Value<Name extends keyof Tasks> = Awaited<ReturnType<Tasks[Name]>>;

export interface Parser {
  /** A file that cannot be parsed is a `ToolError`. */
  run<Name extends keyof Tasks>(
    scopeId: number,
    parsing: Parsing<Name>,
    signal?: AbortSignal,
  ): Promise<Value<Name>>;
  /** Starts a process now, so that it is ready when a download ends. */
  warm(this: void): void;
  /** Ends the idle processes, whose memory still holds what they last read. */
  forget(): void;
  close(): void;
}

const TIMEOUT_MS = 30_000;
const IDLE_MS = 60_000;
const TINY_BYTES = 2 ** 14;
const CHILD = join(import.meta.dirname, `child${extname(import.meta.filename)}`);

/** How many processes parse large files at once, and how large each may grow, in a machine or container this big. */
export function parserLimits(memoryBytes: number): { processes: number; maxBytes: number } {
  const spare = memoryBytes - 512 * MIB;
  const processes = Math.max(1, Math.min(4, Math.floor(spare / (512 * MIB))));
  return { processes, maxBytes: Math.max(384 * MIB, Math.min(768 * MIB, spare / processes)) };
}

export function createParser(): Parser {
  const { processes, maxBytes } = parserLimits(Math.min(totalmem(), process.constrainedMemory() || Infinity));
  const children = new Set<ChildProcess>();
  const idle = new Map<ChildProcess, NodeJS.Timeout>();
  const large = createTurnstile({ capacity: processes, perChat: 1 });
  // One more process, so that a short note never waits for other people's long documents.
  const tiny = createTurnstile({ capacity: 1, perChat: 1 });

  function end(child: ChildProcess): void {
    clearTimeout(idle.get(child));
    idle.delete(child);
    children.delete(child);
    child.kill("SIGKILL");
  }

  function rest(child: ChildProcess): void {
    idle.set(child, setTimeout(end, IDLE_MS, child));
  }

  function take(): ChildProcess {
    const rested = [...idle.keys()].at(-1);
    if (rested) {
      clearTimeout(idle.get(rested));
      idle.delete(rested);
      return rested;
    }
    // It gets none of Skye's secrets, and what parsers print may quote a file.
    const child = fork(CHILD, [String(maxBytes)], {
      env: {},
      execArgv: [],
      serialization: "advanced",
      stdio: "ignore",
    });
    children.add(child);
    return child.on("error", () => end(child)).on("exit", () => end(child));
  }

  async function converse(
    child: ChildProcess,
    { task, data, options, drain }: Parsing<keyof Tasks>,
    ending: AbortSignal,
  ): Promise<Reply> {
    async function ask<T>(order: Order): Promise<T> {
      child.send(order);
      return (await once(child, "message", { signal: ending }))[0] as T;
    }
    await ask({ kind: "begin", size: data.size });
    for await (const chunk of chunksOf(data)) await ask({ kind: "chunk", chunk });
    const reply = await ask<Reply>({ kind: "run", task, options });
    if (reply.outputSize)
      await drain?.({ size: reply.outputSize, read: (start, to) => ask({ kind: "read", start, end: to }) });
    return reply;
  }

  async function parse(parsing: Parsing<keyof Tasks>, signal: AbortSignal | undefined): Promise<Reply> {
    const child = take();
    const ending = new AbortController();
    const abort = () => ending.abort();
    const timer = setTimeout(abort, TIMEOUT_MS);
    signal?.addEventListener("abort", abort);
    child.on("exit", abort);
    try {
      const reply = await converse(child, parsing, ending.signal);
      if (reply.bloated) end(child);
      else rest(child);
      return reply;
    } catch {
      end(child);
      signal?.throwIfAborted();
      throw new ToolError("Reading it takes too much time or memory.");
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      child.off("exit", abort);
    }
  }

  return {
    async run(scopeId, parsing, signal) {
      using _turn = await (parsing.data.size <= TINY_BYTES ? tiny : large).enter(scopeId, 1, signal);
      const { value, refusal } = await parse(parsing, signal);
      if (refusal) throw new ToolError(refusal);
      return value as never;
    },
    warm() {
      if (children.size === 0) rest(take());
    },
    forget() {
      for (const child of idle.keys()) end(child);
    },
    close() {
      for (const child of children) end(child);
    },
  };
}
