import type { ServerTool } from "../../db/connections.ts";
import { addressOf, type Credentials, type Keeper } from "./credentials.ts";
import { ConnectionError, type Reason } from "./errors.ts";
import type { LargeMessageNeeds } from "./large-messages.ts";

/** What trying a server came to, and its credentials as they now stand. */
export type Finding = { credentials: Credentials } & (
  { tools: ServerTool[] } | { signInUrl: URL } | { failure: Reason }
);

/** Tries a server while its owner is present. `code` finishes a sign-in first. Nothing is stored. */
export type Probe = (credentials: Credentials, signal: AbortSignal, code?: string) => Promise<Finding>;

export function createProbe(guardedFetch: typeof fetch, baseUrl: string, needs: LargeMessageNeeds): Probe {
  return async (given, signal, code) => {
    const credentials = { ...given };
    let signInUrl: URL | undefined;
    const keeper: Keeper = {
      load: async () => credentials,
      save: async (change) => void Object.assign(credentials, change),
      onSignIn: (url) => (signInUrl = url),
    };
    const mcp = await import("./mcp.ts");
    try {
      const address = await addressOf(keeper, guardedFetch, baseUrl);
      if (code) await mcp.finishSignIn(address, code, needs);
      const link = await mcp.connect(address, needs);
      const listing = link.listTools(AbortSignal.any([signal, AbortSignal.timeout(60_000)]));
      return { credentials, tools: await listing.finally(() => void link.close()) };
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ConnectionError)) throw error;
      if (signInUrl && /^https?:$/.test(signInUrl.protocol)) return { credentials, signInUrl };
      // A server that wants a key, and offers no sign-in, fails at registration.
      return {
        credentials,
        failure: error.reason === "signIn" && !credentials.client ? "unauthorized" : error.reason,
      };
    }
  };
}
