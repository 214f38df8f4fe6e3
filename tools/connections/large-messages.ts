/** Keeps a server's large messages out of Skye's memory: they go to disk, and the SDK reads a small stand-in. */
import { randomUUID } from "node:crypto";
import { ToolError } from "../../agent/tool.ts";
import { chunksOf, headOf, readAll, type OpenFile } from "../../lib/file-data.ts";
import type { Spool, Spools } from "../../lib/spool.ts";
import type { Parser } from "../documents/parser.ts";
import type { Layout } from "./flatten.ts";

/** A tool's result. Whoever gets it closes it. */
export interface FlatResult {
  layout: Layout;
  bytes: OpenFile;
}

export interface LargeMessages {
  /** For a response's body on its way to the SDK. `requestId` names the request that it answers, if any. */
  filterFor(contentType: string, requestId?: number): TransformStream<Uint8Array, Uint8Array>;
  /** Whether a message waits for the disk or a parser. */
  isHeldUp(this: void): boolean;
  /** The result that a stand-in's ticket names. */
  redeem(ticket: unknown): FlatResult | undefined;
}

export interface LargeMessageNeeds {
  parser: Parser;
  spools: Spools;
  /** Whose turn at the parsers it takes. */
  scopeId: number;
}

const MAX_MESSAGE_BYTES = 32 * 2 ** 20;
const SMALL_BYTES = 2 ** 17;
/** A result that nobody waits for any more is closed after this. */
const UNCLAIMED_MS = 20_000;
/** The code of the error that stands in for an answer that could not be read. */
export const UNREAD = -32099;
const EVENT_END = /\n\r?\n|\r\r/g;

/** Cuts a stream's chunks after each blank line, which is where an event ends. */
function createEventCutter(): (chunk: Buffer) => { piece: Buffer; ends: boolean }[] {
  let tail = "";
  return (chunk) => {
    const text = tail + chunk.toString("latin1");
    const ends = [...text.matchAll(EVENT_END)].map((match) => match.index + match[0].length - tail.length);
    const cuts = [0, ...ends.filter((end) => end > 0)];
    tail = text.slice(-2);
    return cuts.map((start, index) => ({
      piece: chunk.subarray(start, cuts[index + 1]),
      ends: index < cuts.length - 1,
    }));
  };
}

function wrap(message: string, isEvent: boolean, eventId?: string): Buffer {
  return Buffer.from(isEvent ? `${eventId ? `id: ${eventId}\n` : ""}data: ${message}\n\n` : message);
}

export function createLargeMessages({ parser, spools, scopeId }: LargeMessageNeeds): LargeMessages {
  const results = new Map<unknown, FlatResult>();
  let waits = 0;

  function holdingUp<T>(wait: Promise<T>): Promise<T> {
    waits++;
    return wait.finally(() => waits--);
  }

  function redeem(ticket: unknown): FlatResult | undefined {
    const result = results.get(ticket);
    results.delete(ticket);
    return result;
  }

  async function slim(data: Spool, isEvent: boolean): Promise<Buffer> {
    const ticket = randomUUID();
    await using cleanup = new AsyncDisposableStack();
    const bytes = cleanup.use(spools.create(scopeId));
    const { message, eventId, layout } = await parser.run(scopeId, {
      task: "slimMessage",
      data,
      options: { isEvent, ticket },
      async drain(output) {
        for await (const chunk of chunksOf(output)) await bytes.append(chunk);
      },
    });
    if (layout) {
      cleanup.move();
      results.set(ticket, { layout, bytes });
      setTimeout(() => void redeem(ticket)?.bytes[Symbol.asyncDispose](), UNCLAIMED_MS).unref();
    }
    return wrap(message, isEvent, eventId);
  }

  function filterFor(contentType: string, requestId?: number): TransformStream<Uint8Array, Uint8Array> {
    const isEvents = /event-stream/i.test(contentType);
    const cut = isEvents ? createEventCutter() : (piece: Buffer) => [{ piece, ends: false }];
    let message = spools.create(scopeId);
    const discard = () => message[Symbol.asyncDispose]();

    async function finish(): Promise<Buffer> {
      await using whole = message;
      message = spools.create(scopeId);
      if (whole.size <= SMALL_BYTES) return await readAll(whole);
      // Anything else is only ever quoted in an error.
      const isMessage = isEvents || /json/i.test(contentType);
      return await (isMessage ? holdingUp(slim(whole, isEvents)) : headOf(whole, SMALL_BYTES));
    }

    /** The SDK would only wait on after a broken stream, so the request is answered with the reason. */
    async function giveUp(error: unknown, out: TransformStreamDefaultController<Uint8Array>): Promise<void> {
      await discard();
      if (requestId === undefined || !(error instanceof ToolError)) throw error;
      const reason = { code: UNREAD, message: `The server's answer was not read. ${error.message}` };
      out.enqueue(wrap(JSON.stringify({ jsonrpc: "2.0", id: requestId, error: reason }), isEvents));
      out.terminate();
    }

    async function take(chunk: Uint8Array, out: TransformStreamDefaultController<Uint8Array>): Promise<void> {
      for (const { piece, ends } of cut(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length))) {
        if (message.size + piece.length > MAX_MESSAGE_BYTES)
          throw new ToolError(`It is too large: over ${MAX_MESSAGE_BYTES / 2 ** 20} MB.`);
        await holdingUp(message.append(piece));
        if (ends) out.enqueue(await finish());
      }
    }

    return new TransformStream({
      transform: (chunk, out) => take(chunk, out).catch((error: unknown) => giveUp(error, out)),
      flush: (out) =>
        finish().then(
          (last) => out.enqueue(last),
          (error: unknown) => giveUp(error, out),
        ),
      cancel: discard,
    } as Transformer<Uint8Array, Uint8Array>);
  }

  return { filterFor, redeem, isHeldUp: () => waits > 0 };
}
