/** Noticing a model that does the same thing again, so that nothing happens twice and no loop runs on. */
import { isDeepStrictEqual } from "node:util";
import type { ToolCall, ToolItem } from "../db/history.ts";
import { argumentsOf, attachesFiles, finalOf } from "./arguments.ts";
import type { Exchange } from "./ledger.ts";
import { isNarration, isSameText } from "./prose.ts";
import type { Tool } from "./tool.ts";

type ToolOf = (call: ToolCall) => Tool | undefined;

/** One more try of a failed call is fair. A call that works gets another, since it may be polling. */
const REPEATS_OF_FAILURE = 2;
const REPEATS_OF_SUCCESS = 3;
const MAX_UNMARKED_MESSAGES = 3;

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

function isSameMessage(one: ToolCall, other: ToolCall): boolean {
  const [first, second] = [one, other].map(argumentsOf);
  if (one.name !== other.name || !isDeepStrictEqual(first?.files ?? [], second?.files ?? [])) return false;
  const textOf = (text: unknown = "") => (typeof text === "string" ? text : JSON.stringify(text));
  return isSameText(textOf(first?.text), textOf(second?.text));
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

/**
 * `finished`: the model has answered, and only failed to say so. `circling`: it is to be warned.
 * `stuck`: it was warned, and went on.
 */
export function progressOf(
  exchanges: Exchange[],
  toolOf: ToolOf,
): "moving" | "finished" | "circling" | "stuck" {
  const lastSteps = (matches: (exchange: Exchange) => boolean) =>
    exchanges.slice(
      exchanges.findLastIndex((exchange) => exchange.results.length === 0 || !matches(exchange)) + 1,
    );
  const isMessage = (call: ToolCall) => toolOf(call)?.effect === "send";
  const hasFailed = ({ results }: Exchange) => results.some(({ status }) => status === "error");

  const unmarked = lastSteps(
    (exchange) =>
      !hasFailed(exchange) &&
      exchange.reply.calls.every((call) => isMessage(call) && finalOf(argumentsOf(call)) === undefined),
  );
  const repeated = lastSteps(({ results }) => results.every(({ repeat }) => repeat));
  const last = repeated.at(-1) ?? unmarked.slice(MAX_UNMARKED_MESSAGES - 1).at(-1);
  if (!last) return "moving";
  const texts = last.reply.calls.filter(isMessage).map((call) => argumentsOf(call)?.text);
  if (!hasFailed(last) && texts.some((text) => typeof text !== "string" || !isNarration(text)))
    return "finished";

  const allowed = hasFailed(last) || texts.length > 0 ? REPEATS_OF_FAILURE : REPEATS_OF_SUCCESS;
  if (repeated.length < allowed) return "moving";
  return repeated.length === allowed ? "circling" : "stuck";
}
