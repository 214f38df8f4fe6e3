import { pino, type DestinationStream, type Logger } from "pino";
import { Fault } from "../db/fault.ts";

/** What may be told of an error. Messages and fields from elsewhere can quote tokens, prompts and rows. */
export function describeError(error: unknown, depth = 0): Record<string, unknown> {
  if (!(error instanceof Error)) return { type: typeof error };
  const { code, syscall, stack = "", message, cause } = error as NodeJS.ErrnoException;
  const isOurs = error instanceof Fault;
  const frames = stack.slice(stack.indexOf(message) + message.length).split("\n");
  return {
    type: error.constructor.name,
    message: isOurs ? message : undefined,
    code: /^[\w.-]{1,40}$/.test(code ?? "") ? code : undefined,
    syscall,
    at:
      isOurs || depth > 0
        ? undefined
        : frames
            .filter((line) => /^ {4}at .*:\d+:\d+\)?$/.test(line))
            .slice(0, 5)
            .map((line) => line.slice(7)),
    cause: cause && depth < 3 ? describeError(cause, depth + 1) : undefined,
  };
}

export function createLog(level: string, destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      base: { pid: process.pid },
      serializers: { err: (error: unknown) => describeError(error) },
      formatters: { level: (label) => ({ level: label }) },
    },
    destination,
  );
}
