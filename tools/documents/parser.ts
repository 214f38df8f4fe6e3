/**
 * Strangers' files are parsed in child processes. A thread would not do: its limits cover neither
 * buffers nor native code, and a decoder's crash would take Skye with it.
 */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { extname, join } from "node:path";
import { ToolError } from "../../agent/tool.ts";
import type { Reply, Tasks } from "./child.ts";

export interface Parser {
  /** A file that cannot be parsed is a `ToolError`. */
  run<Name extends keyof Tasks>(
    scopeId: number,
    name: Name,
    input: Parameters<Tasks[Name]>[0],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<Tasks[Name]>>>;
  /** Starts a process now, so that it is ready when a download ends. */
  warm(this: void): void;
  close(): void;
}

const MAX_PROCESSES = 4;
const TIMEOUT_MS = 30_000;
const IDLE_MS = 60_000;
const CHILD = join(import.meta.dirname, `child${extname(import.meta.filename)}`);

export function createParser(): Parser {
  const children = new Set<ChildProcess>();
  const idle = new Map<ChildProcess, NodeJS.Timeout>();
  /** A scope gets one process at a time, so that one person's files cannot hold up everyone's. */
  const busyScopes = new Set<number>();
  const waiting = new Set<{ scopeId: number; admit: () => void }>();

  function admitWaiting(): void {
    for (const waiter of waiting) {
      if (busyScopes.size >= MAX_PROCESSES) return;
      if (busyScopes.has(waiter.scopeId)) continue;
      busyScopes.add(waiter.scopeId);
      waiting.delete(waiter);
      waiter.admit();
    }
  }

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
    const child = fork(CHILD, { env: {}, execArgv: [], serialization: "advanced", stdio: "ignore" });
    children.add(child);
    return child.on("error", () => end(child)).on("exit", () => end(child));
  }

  async function ask(task: object, signal: AbortSignal | undefined): Promise<Reply> {
    signal?.throwIfAborted();
    const child = take();
    const ending = new AbortController();
    const abort = () => ending.abort();
    const timer = setTimeout(abort, TIMEOUT_MS);
    signal?.addEventListener("abort", abort);
    child.on("exit", abort).send(task);
    try {
      const [reply] = (await once(child, "message", { signal: ending.signal })) as [Reply];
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
    async run(scopeId, name, input, signal) {
      await new Promise<void>((admit) => {
        waiting.add({ scopeId, admit });
        admitWaiting();
      });
      try {
        const { value, refusal } = await ask({ name, input }, signal);
        if (refusal) throw new ToolError(refusal);
        return value as never;
      } finally {
        busyScopes.delete(scopeId);
        admitWaiting();
      }
    },
    warm() {
      if (children.size === 0) rest(take());
    },
    close() {
      for (const child of children) end(child);
    },
  };
}
