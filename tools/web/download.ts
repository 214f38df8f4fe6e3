import { MIMEType } from "node:util";
import { ToolError } from "../../agent/tool.ts";

export interface Download {
  bytes: Buffer;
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
export async function readBody(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new ToolError(`The response is over ${MAX_BYTES / 2 ** 20} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Gives requests to `who` a time limit, and words their failures for the model. */
export async function reach<T>(
  who: string,
  signal: AbortSignal,
  requests: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    return await requests(AbortSignal.any([signal, timeout]));
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ToolError) throw error;
    if (timeout.aborted) throw new ToolError(`${who} did not answer within ${TIMEOUT_MS / 1000} seconds.`);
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

export function download(guardedFetch: typeof fetch, url: string, signal: AbortSignal): Promise<Download> {
  return reach("The site", signal, async (limited) => {
    const response = await guardedFetch(url, { headers: HEADERS, signal: limited });
    if (response.ok) return { bytes: await readBody(response), url: response.url, ...typeOf(response) };
    await response.body?.cancel();
    throw new ToolError(`The site answered HTTP ${response.status}.`);
  });
}
