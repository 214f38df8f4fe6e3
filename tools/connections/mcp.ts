/** The only file that loads the MCP SDK into Skye's own process, when a connection is first used. */
import { auth, UnauthorizedError, type OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { OAuthError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  CallToolResultSchema,
  ErrorCode,
  McpError,
  PaginatedResultSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { ToolListChangedNotificationSchema, type CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { ServerTool } from "../../db/connections.ts";
import { createDeadline } from "../../lib/deadline.ts";
import { dataOf } from "../../lib/file-data.ts";
import { FetchRefusal } from "../web/guarded-fetch.ts";
import { ConnectionError, type Reason } from "./errors.ts";
import { flatten } from "./flatten.ts";
import { createLargeMessages, UNREAD, type FlatResult } from "./large-messages.ts";
import type { LargeMessageNeeds, LargeMessages } from "./large-messages.ts";
import { portableTool } from "./portable.ts";
import { TICKET } from "./slimming.ts";

export type { CallToolResult, OAuthClientProvider };

export type Address =
  | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  | { url: string; headers?: Record<string, string>; fetch: typeof fetch; oauth?: OAuthClientProvider };

/** One open session with a server. Its methods throw `ConnectionError`s. */
export interface Link {
  isOpen: boolean;
  /** Whether the server has said that its tools changed since they were last listed. */
  toolsChanged: boolean;
  listTools(signal?: AbortSignal): Promise<ServerTool[]>;
  call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<FlatResult>;
  close(): Promise<void>;
}

const CONNECT_TIMEOUT_MS = 20_000;
/** The SDK's own timer cannot be paused, so a request keeps its own time. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const CALL_TIMEOUT_MS = 60_000;
const MAX_TOTAL_MS = 300_000;
const MAX_PAGES = 100;
const MAX_TOOLS = 1000;
const MAX_LIST_LENGTH = 1_000_000;

function statusOf(error: unknown): number | undefined {
  const { code, message } = error as { code?: unknown; message?: string };
  const status = Number(/^Error POSTing to endpoint \(HTTP (\d+)/.exec(message ?? "")?.[1] ?? code);
  return !(error instanceof McpError) && status >= 300 && status < 600 ? status : undefined;
}

/** The SDK's own messages quote addresses and response bodies. */
function explain(error: unknown): ConnectionError {
  if (error instanceof ConnectionError) return error;
  const status = statusOf(error);
  const reason = (): Reason => {
    if (error instanceof FetchRefusal) return "blocked";
    if (error instanceof McpError && error.code === UNREAD) return "tooLarge";
    if (error instanceof UnauthorizedError || error instanceof OAuthError) return "signIn";
    if (status === 401 || status === 403 || /auth server|OAuth/i.test((error as Error).message))
      return "unauthorized";
    if (status) return status >= 500 || status === 429 ? "unreachable" : "notMcp";
    if (
      (error as Error).name === "TimeoutError" ||
      (error as McpError).code === Number(ErrorCode.RequestTimeout)
    )
      return "timeout";
    return error instanceof TypeError || error instanceof McpError || "syscall" in (error as Error)
      ? "unreachable"
      : "notMcp";
  };
  return new ConnectionError(reason(), status);
}

function requestIdOf({ body }: RequestInit = {}): number | undefined {
  if (typeof body !== "string" || !body.startsWith("{")) return undefined;
  const { id, method } = JSON.parse(body) as { id?: number; method?: string };
  return method ? id : undefined;
}

/** Bounds each response. Only the long-lived event stream is left without a deadline. */
function bounded(inner: typeof fetch, large: LargeMessages | undefined): typeof fetch {
  return async (input, init) => {
    const response = await inner(input, {
      ...init,
      signal: init?.signal ?? AbortSignal.timeout(CONNECT_TIMEOUT_MS),
    });
    if (!response.body || !large) return response;
    const filter = large.filterFor(response.headers.get("content-type") ?? "", requestIdOf(init));
    return new Response(response.body.pipeThrough(filter), response);
  };
}

function flatResult(result: CallToolResult): FlatResult {
  const { layout, output } = flatten(result);
  return { layout, bytes: dataOf(output) };
}

async function open(transport: Transport, signal: AbortSignal, large?: LargeMessages): Promise<Link> {
  const client = new Client({ name: "Skye", version: "1" });

  async function timed<T>(
    silentMs: number,
    outer: AbortSignal | undefined,
    request: (options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    // One for each request: the SDK never stops listening to a signal, which keeps the result for as long as it lives.
    using deadline = createDeadline({ silentMs, totalMs: MAX_TOTAL_MS, isHeldUp: large?.isHeldUp }, outer);
    try {
      return await request({ signal: deadline.signal, timeout: NO_TIMEOUT_MS, onprogress: deadline.renew });
    } catch (error) {
      throw deadline.hasPassed() ? new ConnectionError("timeout") : error;
    }
  }

  const link: Link = {
    isOpen: true,
    toolsChanged: false,
    async listTools(signal) {
      const tools = new Map<string, ServerTool>();
      link.toolsChanged = false;
      // A loose schema, so that one malformed tool does not hide the rest.
      for (
        let page = 0, cursor: string | undefined;
        page === 0 || (cursor && page < MAX_PAGES && tools.size < MAX_TOOLS);
        page++
      ) {
        const result = await timed(CONNECT_TIMEOUT_MS, signal, (options) =>
          client.request({ method: "tools/list", params: { cursor } }, PaginatedResultSchema, options),
        ).catch((error: unknown) => Promise.reject(explain(error)));
        for (const tool of (Array.isArray(result.tools) ? result.tools.slice(0, MAX_TOOLS) : []).map(
          portableTool,
        )) {
          if (tool) tools.set(tool.name, tool);
        }
        cursor = result.nextCursor;
      }
      let left = MAX_LIST_LENGTH;
      return [...tools.values()]
        .slice(0, MAX_TOOLS)
        .filter((tool) => (left -= JSON.stringify(tool).length) >= 0);
    },
    async call(name, args, signal) {
      try {
        const result = await timed(CALL_TIMEOUT_MS, signal, (options) =>
          client.request(
            { method: "tools/call", params: { name, arguments: args } },
            CallToolResultSchema,
            options,
          ),
        );
        return large?.redeem(result._meta?.[TICKET]) ?? flatResult(result);
      } catch (error) {
        const ours: number[] = [ErrorCode.RequestTimeout, ErrorCode.ConnectionClosed];
        if (!(error instanceof McpError) || ours.includes(error.code)) throw explain(error);
        return flatResult({ isError: true, content: [{ type: "text", text: error.message }] });
      }
    },
    close: () => client.close().catch(() => {}),
  };
  client.onclose = () => (link.isOpen = false);
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => void (link.toolsChanged = true));
  // An SSE transport waits for its first event whatever the signal says.
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const abort = () => reject(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    await Promise.race([client.connect(transport), aborted]);
  } catch (error) {
    await link.close();
    throw explain(error);
  } finally {
    signal.removeEventListener("abort", abort);
  }
  // A broken event stream would reconnect into a session that was never initialised.
  if (transport instanceof SSEClientTransport)
    client.onerror = (error) => "event" in error && void link.close();
  return link;
}

/** Tries Streamable HTTP, and then SSE where the server knows no such thing. Only doctor does without `needs`. */
export async function connect(address: Address, needs?: LargeMessageNeeds): Promise<Link> {
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
  // The SDK passes on only a few harmless variables, such as PATH and HOME.
  if ("command" in address) return open(new StdioClientTransport({ ...address, stderr: "ignore" }), signal);
  const url = new URL(address.url);
  const large = needs && createLargeMessages(needs);
  const options = {
    fetch: bounded(address.fetch, large),
    authProvider: address.oauth,
    requestInit: { headers: address.headers },
  };
  return open(new StreamableHTTPClientTransport(url, options), signal, large).catch(
    (error: ConnectionError) => {
      if (error.reason !== "notMcp" || !error.status) throw error;
      return open(new SSEClientTransport(url, options), signal, large);
    },
  );
}

/** Trades the code from a sign-in for tokens, which the provider stores. */
export async function finishSignIn(
  address: Extract<Address, { url: string }>,
  authorizationCode: string,
  needs: LargeMessageNeeds,
): Promise<void> {
  await auth(address.oauth!, {
    serverUrl: address.url,
    authorizationCode,
    fetchFn: bounded(address.fetch, createLargeMessages(needs)),
  }).catch(() => {
    throw new ConnectionError("unauthorized");
  });
}
