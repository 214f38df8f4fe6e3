import { buffer } from "node:stream/consumers";
import { MIMEType } from "node:util";
import { ToolError } from "../../agent/tool.ts";
import { createDeadline } from "../../lib/deadline.ts";
import type { OpenFile } from "../../lib/file-data.ts";

export interface Download {
  /** The caller closes it. */
  file: OpenFile;
  /** After redirects. */
  url: string;
  type?: string;
  charset?: string;
}

const MAX_BYTES = 20 * 2 ** 20;
const TIMEOUT_MS = 30_000;
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; Skye)",
  accept: "text/html, text/markdown, */*;q=0.8",
};

/** Counts what arrives after decompression, whatever length was declared. */
async function* bodyOf(response: Response): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new ToolError(`The response is over ${MAX_BYTES / 2 ** 20} MB.`);
    yield chunk;
  }
}

/** Only for services that the operator chose. What anyone else serves goes through `download`. */
export async function readBody(response: Response): Promise<Buffer> {
  return buffer(bodyOf(response));
}

/** Gives requests to `who` a time limit, and words their failures for the model. */
export async function reach<T>(
  who: string,
  signal: AbortSignal,
  requests: (signal: AbortSignal) => Promise<T>,
  isHeldUp?: () => boolean,
): Promise<T> {
  using deadline = createDeadline({ silentMs: TIMEOUT_MS, totalMs: TIMEOUT_MS, isHeldUp }, signal);
  try {
    return await requests(deadline.signal);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ToolError) throw error;
    if (deadline.hasPassed())
      throw new ToolError(`${who} did not answer within ${TIMEOUT_MS / 1000} seconds.`);
    if ((error as NodeJS.ErrnoException).code === "ENOSPC") throw new ToolError("The server's disk is full.");
    if (!(error instanceof TypeError))
      throw new ToolError(`${who} gave an unexpected answer.`, { cause: error });
    const code = (error.cause as { code?: unknown } | undefined)?.code;
    throw new ToolError(`${who} could not be reached${typeof code === "string" ? ` (${code})` : ""}.`);
  }
}

function typeOf(response: Response): Pick<Download, "type" | "charset"> {
  try {
    const { essence, params } = new MIMEType(response.headers.get("content-type") ?? "");
    return { type: essence, charset: params.get("charset") ?? undefined };
  } catch {
    return {};
  }
}

export function download(
  guardedFetch: typeof fetch,
  url: string,
  keep: (body: AsyncIterable<Uint8Array>) => Promise<OpenFile>,
  signal: AbortSignal,
): Promise<Download> {
  let isKeeping = false;

  async function* watchedBody(response: Response): AsyncGenerator<Uint8Array> {
    for await (const chunk of bodyOf(response)) {
      isKeeping = true;
      yield chunk;
      isKeeping = false;
    }
  }

  async function request(limited: AbortSignal): Promise<Download> {
    const response = await guardedFetch(url, { headers: HEADERS, signal: limited });
    if (!response.ok) {
      await response.body?.cancel();
      throw new ToolError(`The site answered HTTP ${response.status}.`);
    }
    return { file: await keep(watchedBody(response)), url: response.url, ...typeOf(response) };
  }

  return reach("The site", signal, request, () => isKeeping);
}
