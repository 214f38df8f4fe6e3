import type { JobHandler, Work } from "../agent/work.ts";
import { Fault } from "../db/fault.ts";
import { runAutomation } from "./automations/runs.ts";
import type { Edge } from "./edge.ts";
import { findCommand } from "./telegram/dispatch.ts";
import { answerAgain, answerMessages } from "./telegram/turns.ts";

/** Any other kind of job is named after the command whose `work` runs it. */
const HANDLERS: Record<string, (edge: Edge, work: Work) => Promise<void>> = {
  message: answerMessages,
  retry: answerAgain,
  schedule: runAutomation,
  hook: runAutomation,
};

export function jobHandler(edge: Edge): JobHandler {
  return (work) => {
    const { kind } = work.job;
    const handler = HANDLERS[kind] ?? findCommand(kind)?.work;
    if (!handler) throw new Fault(`No handler for a job of kind ${kind}`);
    return handler(edge, work);
  };
}
