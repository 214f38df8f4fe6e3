/** A person's connection's address and secrets, and the OAuth client that keeps them up to date. */
import { newSecret, type Vault } from "../../db/vault.ts";
import { ConnectionError } from "./errors.ts";
import type { Address, OAuthClientProvider } from "./mcp.ts";

type Saved<Method extends "tokens" | "clientInformation" | "discoveryState"> = Awaited<
  ReturnType<NonNullable<OAuthClientProvider[Method]>>
>;

export interface Credentials {
  url: string;
  headers: Record<string, string>;
  client?: Saved<"clientInformation">;
  discovery?: Saved<"discoveryState">;
  tokens?: Saved<"tokens">;
  verifier?: string;
}

/** Where credentials are kept while a link uses them. */
export interface Keeper {
  load(): Promise<Credentials>;
  save(change: Partial<Credentials>): Promise<void>;
  /** Present while a person is there to follow a sign-in link. */
  onSignIn?(url: URL): void;
}

export const CALLBACK_PATH = "/connections/callback";

export const sealCredentials = (vault: Vault, credentials: Credentials): string =>
  vault.seal(JSON.stringify(credentials));
export const openCredentials = (vault: Vault, sealed: string): Credentials =>
  JSON.parse(vault.open(sealed)) as Credentials;

function oauthClient(keeper: Keeper, baseUrl: string): OAuthClientProvider {
  const redirectUrl = baseUrl + CALLBACK_PATH;
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "Skye",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    state() {
      if (!keeper.onSignIn) throw new ConnectionError("signIn");
      return newSecret();
    },
    redirectToAuthorization: (url) => keeper.onSignIn?.(url),
    clientInformation: async () => (await keeper.load()).client,
    saveClientInformation: (client) => keeper.save({ client }),
    discoveryState: async () => (await keeper.load()).discovery,
    saveDiscoveryState: (discovery) => keeper.save({ discovery }),
    tokens: async () => (await keeper.load()).tokens,
    saveTokens: (tokens) => keeper.save({ tokens }),
    codeVerifier: async () => (await keeper.load()).verifier ?? "",
    saveCodeVerifier: (verifier) => keeper.save({ verifier }),
    // In a turn nothing is dropped: a refused token may just have been rotated by another process.
    async invalidateCredentials(what) {
      if (keeper.onSignIn)
        await keeper.save({ tokens: undefined, ...(what === "all" && { client: undefined }) });
    },
  };
}

export async function addressOf(
  keeper: Keeper,
  guardedFetch: typeof fetch,
  baseUrl: string,
): Promise<Extract<Address, { url: string }>> {
  const { url, headers } = await keeper.load();
  // With headers there is no OAuth, whose discovery would carry them to whatever host the server names.
  const oauth = Object.keys(headers).length === 0 ? oauthClient(keeper, baseUrl) : undefined;
  return { url, headers, fetch: guardedFetch, oauth };
}

/** What a server might echo, and a model must not see. */
export function secretsIn({
  url,
  headers,
  tokens,
}: Pick<Credentials, "url" | "headers" | "tokens">): string[] {
  const { pathname, searchParams } = new URL(url);
  const inUrl = [...pathname.split("/"), ...searchParams.values()].filter((part) => part.length >= 16);
  const inHeaders = Object.values(headers).map((value) => value.replace(/^(Bearer|Basic|Token) +/i, ""));
  return [url, ...inUrl, ...inHeaders, tokens?.access_token ?? "", tokens?.refresh_token ?? ""];
}
