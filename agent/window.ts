/** Choosing what part of a conversation fits into one request. */
import type { Item, ToolItem } from "../db/history.ts";
import type { Prompt } from "./request.ts";
import { clip, estimateTokens } from "./text.ts";
import type { Tool } from "./tool.ts";

const PICTURE_TOKENS = 1000;
const MAX_PICTURES = 10;
/** Pictures are shown in their own turn and the next two. After that only their paths remain. */
const PICTURE_TURNS = 3;
const MIN_CLIPPED_LENGTH = 400;
const GAP = "[Earlier messages from automations are left out here. search_history finds them.]";

/** Items never change, and each request counts them several times. */
const itemTokens = new WeakMap<Item, number>();

function countTokens(item: Item): number {
  let tokens = 8 + estimateTokens(item.text);
  if (item.role !== "assistant") return tokens;
  for (const call of item.calls) tokens += 16 + estimateTokens(call.arguments);
  return item.reasoning ? tokens + estimateTokens(JSON.stringify(item.reasoning)) : tokens;
}

export function tokensOf(items: Item[]): number {
  let tokens = 0;
  for (const item of items) tokens += itemTokens.getOrInsertComputed(item, countTokens);
  return tokens;
}

const schemaTokens = new WeakMap<object, number>();

function toolTokens(tools: Tool[]): number {
  let tokens = 0;
  for (const { description, parameters } of tools) {
    const schema = schemaTokens.getOrInsertComputed(parameters, () =>
      estimateTokens(JSON.stringify(parameters)),
    );
    tokens += 24 + estimateTokens(description) + schema;
  }
  return tokens;
}

export function promptTokens({ system, tools, items }: Prompt): number {
  return estimateTokens(system) + toolTokens(tools) + tokensOf(items);
}

/** Splits before each user item. Anything before the first is the rest of a turn that was cut, and goes. */
export function splitTurns<T>(entries: T[], itemOf: (entry: T) => Item): T[][] {
  const turns: T[][] = [];
  for (const entry of entries) {
    if (itemOf(entry).role === "user") turns.push([]);
    turns.at(-1)?.push(entry);
  }
  return turns;
}

/** Gives every call a result, in order: a stopped turn leaves calls without one. */
function repair(turn: Item[]): Item[] {
  return turn.flatMap((item, index): Item[] => {
    if (item.role === "user") return [item.afterGap ? { ...item, text: `${GAP}\n${item.text}` } : item];
    if (item.role === "tool" || (!item.text && item.calls.length === 0)) return [];
    const later = turn.slice(index + 1, index + 1 + item.calls.length);
    const results = item.calls.map(
      ({ id }): ToolItem =>
        later.find((next): next is ToolItem => next.role === "tool" && next.callId === id) ?? {
          role: "tool",
          callId: id,
          text: "Interrupted.",
          status: "error",
        },
    );
    return [item, ...results];
  });
}

/** Left open, a question that was stopped would merge with the next and be answered after all. */
function close(turn: Item[]): Item[] {
  const last = turn.at(-1);
  const isOpen = last?.role === "user" && !last.aside;
  return isOpen ? [...turn, { role: "assistant", text: "[Not answered.]", calls: [], source: "" }] : turn;
}

function shrink(item: Item, maxLength: number): Item {
  const text = clip(item.text, maxLength);
  if (item.role !== "assistant") return text === item.text ? item : { ...item, text };
  const calls = item.calls.map((call) =>
    call.arguments.length > maxLength
      ? { ...call, arguments: JSON.stringify({ shortened: clip(call.arguments, maxLength) }) }
      : call,
  );
  return { ...item, text, calls };
}

/** Shortens a turn that is too big by itself, its longest items first. */
function squeeze(turn: Item[], budget: number): Item[] {
  let fitted = turn;
  for (let length = budget * 3; tokensOf(fitted) > budget && length >= MIN_CLIPPED_LENGTH; length *= 0.7) {
    fitted = turn.map((item) => shrink(item, length));
  }
  return fitted;
}

/** The current turn, the newest whole turns before it that fit the budget, and the pictures to show. */
export function fitWindow(
  earlier: Item[],
  current: Item[],
  budget: number,
): { items: Item[]; pictures: string[] } {
  const turns = [...splitTurns(earlier, (item) => item).map((turn) => close(repair(turn))), repair(current)];
  const pictures = turns
    .slice(-PICTURE_TURNS)
    .flatMap((turn) => turn.flatMap((item) => (item.role === "assistant" ? [] : (item.pictures ?? []))))
    .slice(-Math.max(1, Math.min(MAX_PICTURES, Math.floor(budget / 3 / PICTURE_TOKENS))));
  let left = budget - pictures.length * PICTURE_TOKENS;
  const kept: Item[][] = [];
  for (const whole of turns.toReversed()) {
    const turn =
      kept.length < PICTURE_TURNS ? whole : whole.map((item) => ({ ...item, pictures: undefined }));
    // The turn before this one is what "and the rest?" refers to, so it is shortened sooner than dropped.
    const fitted = kept.length < 2 ? squeeze(turn, left) : turn;
    left -= tokensOf(fitted);
    if (left < 0 && kept.length > 0) break;
    kept.push(fitted);
  }
  return { items: kept.reverse().flat(), pictures };
}
