/** Noticing a model that does the same thing again, so that nothing happens twice and no loop runs on. */
import { isDeepStrictEqual } from "node:util";
import type { ToolCall, ToolItem } from "../db/history.ts";
import { argumentsOf, attachesFiles, finalOf } from "./arguments.ts";
import type { Exchange } from "./ledger.ts";
import { isNarration, isSameText, shareOfWordsIn } from "./prose.ts";
import type { Tool } from "./tool.ts";

type ToolOf = (call: ToolCall) => Tool | undefined;

/** One more try of a failed call is fair. A call that works gets another, since it may be polling. */
const REPEATS_OF_FAILURE = 2;
const REPEATS_OF_SUCCESS = 3;
/** Messages in a row without `final`, after which the model is taken to have finished. */
const MAX_UNMARKED = { alike: 3, any: 8 };

function answeredCalls(exchanges: Exchange[]): { call: ToolCall; result: ToolItem }[] {
  return exchanges.flatMap(({ reply, results }) =>
    results.flatMap((result) => {
      const call = reply.calls.find(({ id }) => id === result.callId);
      return call ? [{ call, result }] : [];
    }),
  );
}

function isSameCall(one: ToolCall, other: ToolCall): boolean {
  if (one.name !== other.name) return false;
  if (one.arguments === other.arguments) return true;
  const args = argumentsOf(one);
  return !!args && isDeepStrictEqual(args, argumentsOf(other));
}

function textOf(call: ToolCall): string {
  const { text = "" } = argumentsOf(call) ?? {};
  return typeof text === "string" ? text : JSON.stringify(text);
}

function isSameMessage(one: ToolCall, other: ToolCall): boolean {
  const [first, second] = [one, other]
    .map(argumentsOf)
    .map((args) => (attachesFiles(args) ? args?.files : []));
  return (
    one.name === other.name && isDeepStrictEqual(first, second) && isSameText(textOf(one), textOf(other))
  );
}

/** What to tell the model in place of running a call whose effect has already been had. */
export function alreadyDone(call: ToolCall, exchanges: Exchange[], toolOf: ToolOf): string | undefined {
  const { effect, paid } = toolOf(call) ?? {};
  const hasFiles = attachesFiles(argumentsOf(call));
  // Two pictures of one prompt, asked for together, are meant to be two.
  const earlier = paid && effect === "external" ? exchanges.slice(0, -1) : exchanges;
  if (effect !== "send" && effect !== "database" && !paid) return undefined;
  for (const { call: before, result } of answeredCalls(earlier).reverse()) {
    if (result.status === "error" || result.status === "awaiting" || result.repeat) continue;
    if (effect === "send" && isSameMessage(call, before)) return "Already sent, so not sent again.";
    // Messages that are written together may have a refrain.
    if (result.status === "sent" && effect === "send" && exchanges.at(-1)!.reply.calls.includes(before))
      return undefined;
    if (isSameCall(call, before)) return `Already done, so not done again: ${result.text}`;
    // After another change, the same call may have another effect.
    const isChange = ["database", "external"].includes(toolOf(before)?.effect ?? "");
    if (isChange && (effect !== "send" || hasFiles)) return undefined;
  }
  return undefined;
}

/** Whether the same call has failed before too, or has given this very result. */
export function isOldResult(call: ToolCall, result: ToolItem, exchanges: Exchange[]): boolean {
  return answeredCalls(exchanges.slice(0, -1)).some(
    (earlier) =>
      (result.status === "error" ? earlier.result.status === "error" : earlier.result.text === result.text) &&
      isSameCall(call, earlier.call),
  );
}

const hasFailed = ({ results }: Exchange) => results.some(({ status }) => status === "error");

/** The steps at the end that all match. */
function lastSteps(exchanges: Exchange[], matches: (exchange: Exchange) => boolean): Exchange[] {
  return exchanges.slice(exchanges.findLastIndex((step) => step.results.length === 0 || !matches(step)) + 1);
}

/** Whether a model that leaves out `final` has begun to say the same again. */
function hasSaidAll(exchanges: Exchange[], toolOf: ToolOf): boolean {
  const isUnmarked = (call: ToolCall) =>
    toolOf(call)?.effect === "send" && finalOf(argumentsOf(call)) === undefined;
  const steps = lastSteps(exchanges, (step) => !hasFailed(step) && step.reply.calls.every(isUnmarked));
  const [last = "", before] = steps.map(({ reply }) => reply.calls.map(textOf).join("\n")).reverse();
  if (before === undefined || isNarration(last)) return false;
  if (isSameText(last, before) || steps.length >= MAX_UNMARKED.any) return true;
  return steps.length >= MAX_UNMARKED.alike && shareOfWordsIn(last, before) >= 0.7;
}

/**
 * `finished`: the model has answered, and only failed to say so. `circling`: it is to be warned.
 * `stuck`: it was warned, and went on.
 */
export function progressOf(
  exchanges: Exchange[],
  toolOf: ToolOf,
): "moving" | "finished" | "circling" | "stuck" {
  if (hasSaidAll(exchanges, toolOf)) return "finished";
  const repeated = lastSteps(exchanges, ({ results }) => results.every(({ repeat }) => repeat));
  const last = repeated.at(-1);
  if (!last) return "moving";
  const messages = last.reply.calls.filter((call) => toolOf(call)?.effect === "send");
  const allowed =
    hasFailed(last) || messages.length === last.reply.calls.length ? REPEATS_OF_FAILURE : REPEATS_OF_SUCCESS;
  if (repeated.length < allowed) return "moving";
  if (repeated.length === allowed) return "circling";
  // Told to answer, it gave the same message, so that is its answer.
  return !hasFailed(last) && messages.some((call) => !isNarration(textOf(call))) ? "finished" : "stuck";
}
