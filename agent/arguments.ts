/** Small models write "5" for 5, and "a.txt" for ["a.txt"]. Where the meaning is plain, the type is put right. */
import type { ToolCall } from "../db/history.ts";
import { parseArguments } from "./request.ts";
import { isRecord, parseLoosely } from "./reply/loose-json.ts";

interface Schema {
  type?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const NO_VALUE = /^(|null|none|undefined)$/i;

function toBoolean(value: unknown): unknown {
  if (typeof value !== "string" && typeof value !== "number") return value;
  const word = String(value).trim();
  if (/^(true|yes|1)$/i.test(word)) return true;
  return /^(false|no|0)$/i.test(word) ? false : value;
}

function toNumber(value: unknown): unknown {
  // Facts are shown as [7], and so their ids come back that way.
  const digits = typeof value === "string" && /^\s*\[?(-?\d{1,15}(?:\.\d+)?)\]?\s*$/.exec(value)?.[1];
  return digits ? Number(digits) : value;
}

function toText(value: unknown): unknown {
  // A larger number has already lost digits.
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : value;
  if (Array.isArray(value) && value.every((line) => typeof line === "string")) return value.join("\n");
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

function toList(value: unknown, items: Schema = {}): unknown {
  const list =
    typeof value === "string" && value.trimStart().startsWith("[") ? (parseLoosely(value) ?? value) : value;
  if (Array.isArray(list)) return list.map((item) => coerce(item, items));
  if (list === "") return [];
  return isRecord(list) && items.type !== "object" ? list : [coerce(list, items)];
}

function toObject(value: unknown, schema: Schema): unknown {
  const object = typeof value === "string" ? parseLoosely(value) : value;
  return isRecord(object) ? coerceArguments(object, schema) : value;
}

function coerce(given: unknown, schema: Schema): unknown {
  // Some copy the schema's form: {"type": "string", "value": "Hi"}.
  const value =
    isRecord(given) && given.type === schema.type && Object.keys(given).join() === "type,value"
      ? given.value
      : given;
  if (value === null) return value;
  switch (schema.type) {
    case "boolean":
      return toBoolean(value);
    case "integer":
    case "number":
      return toNumber(Array.isArray(value) && value.length === 1 ? String(value[0]) : value);
    case "string":
      return toText(value);
    case "array":
      return toList(value, schema.items);
    case "object":
      return toObject(value, schema);
    default:
      return value;
  }
}

/** What cannot be put right stays as it is, for the tool to refuse. */
export function coerceArguments(args: Record<string, unknown>, schema: Schema): Record<string, unknown> {
  const entries = Object.entries(args).flatMap(([name, value]) => {
    const wanted = schema.properties?.[name];
    if (!wanted) return [[name, value]];
    const isLeftOut = typeof value === "string" && NO_VALUE.test(value) && wanted.type !== "string";
    return isLeftOut && !schema.required?.includes(name) ? [] : [[name, coerce(value, wanted)]];
  });
  return Object.fromEntries(entries) as Record<string, unknown>;
}

const parsed = new WeakMap<ToolCall, Record<string, unknown> | undefined>();

/** A call's arguments as written. Kept, since each later call of the turn is compared with it. */
export function argumentsOf(call: ToolCall): Record<string, unknown> | undefined {
  return parsed.getOrInsertComputed(call, () => parseArguments(call.arguments));
}

export function attachesFiles(args: Record<string, unknown> | undefined): boolean {
  return [toList(args?.files ?? [])].flat().length > 0;
}

/** A sending call's `final`: undefined where the model left it out. */
export function finalOf(args: Record<string, unknown> | undefined): boolean | undefined {
  const final = toBoolean(args?.final);
  return typeof final === "boolean" ? final : undefined;
}
