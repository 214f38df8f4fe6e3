/** What a parser process does with a server's large message, whose parsing would stall or swell Skye. */
import { Fault } from "../../db/fault.ts";
import { flatten, type Layout } from "./flatten.ts";

export interface Slimmed {
  /** The message as JSON, small enough to parse. A tool's result in it is empty, and bears the ticket. */
  message: string;
  eventId?: string;
  layout?: Layout;
  output: Buffer;
}

/** The `_meta` key under which an emptied result says where its content is. */
export const TICKET = "skye/ticket";

const MAX_MESSAGE_LENGTH = 3_000_000;
const MAX_ERROR_LENGTH = 8000;

interface Message {
  method?: string;
  params?: unknown;
  result?: Record<string, unknown>;
  error?: { code: number; message: string };
}

async function unwrap(text: string): Promise<{ data: string; id?: string }> {
  const { createParser } = await import("eventsource-parser");
  let found: { data: string; id?: string } = { data: "" };
  createParser({ onEvent: (event) => void (found = event) }).feed(`${text}\n\n`);
  return found;
}

export async function slimMessage(
  bytes: Buffer,
  { isEvent, ticket }: { isEvent: boolean; ticket: string },
): Promise<Slimmed> {
  const text = new TextDecoder().decode(bytes);
  const { data, id: eventId } = isEvent ? await unwrap(text) : { data: text };
  const parsed = JSON.parse(data) as Message | Message[];
  const message = Array.isArray(parsed) ? (parsed.find(({ method }) => !method) ?? {}) : parsed;
  const { result, error, method } = message;
  let rest: Pick<Slimmed, "layout" | "output"> = { output: Buffer.alloc(0) };
  if (result && ("content" in result || "structuredContent" in result)) {
    const { CallToolResultSchema } = await import("@modelcontextprotocol/sdk/types.js");
    rest = flatten(CallToolResultSchema.parse(result));
    message.result = { content: [], _meta: { [TICKET]: ticket } };
  } else if (error) {
    message.error = { code: error.code, message: error.message.slice(0, MAX_ERROR_LENGTH) };
  } else if (method) {
    // Skye reads nothing of a log line, or of any other notification that is this long.
    message.params = undefined;
  } else if (result && Array.isArray(result.tools)) {
    // Still more than a connection may keep.
    let left = MAX_MESSAGE_LENGTH * 0.9;
    result.tools = result.tools.filter((tool) => (left -= JSON.stringify(tool).length + 1) >= 0);
  }
  const slim = JSON.stringify(message);
  if (slim.length > MAX_MESSAGE_LENGTH) throw new Fault("It is too large.");
  return { message: slim, eventId, ...rest };
}
