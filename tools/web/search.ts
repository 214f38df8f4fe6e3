import { z } from "zod";
import { shorten, untrusted } from "../../agent/text.ts";
import { defineTool, ToolError, type Tool } from "../../agent/tool.ts";
import type { WebSettings } from "../settings.ts";
import { reach, readBody } from "./download.ts";

type SearchSettings = NonNullable<WebSettings["search"]>;

export interface Hit {
  title: string;
  url: string;
  snippet: string;
}

const COUNT = 6;
const SNIPPET_LENGTH = 500;
const MAX_QUERY_LENGTH = 400;
const MAX_URL_LENGTH = 1000;
/** What a search on a paid service counts for in the quota. */
const SEARCH_TOKENS = 1000;

interface Provider {
  root?: string;
  path: string;
  request(query: string, key: string): { params?: Record<string, string>; headers?: object; body?: object };
}

const PROVIDERS: Record<SearchSettings["provider"], Provider> = {
  searxng: {
    path: "/search",
    request: (q, key) => ({
      params: { q, format: "json" },
      headers: key ? { authorization: `Bearer ${key}` } : {},
    }),
  },
  brave: {
    root: "https://api.search.brave.com",
    path: "/res/v1/web/search",
    request: (q, key) => ({ params: { q, count: String(COUNT) }, headers: { "x-subscription-token": key } }),
  },
  tavily: {
    root: "https://api.tavily.com",
    path: "/search",
    request: (query, key) => ({
      headers: { authorization: `Bearer ${key}` },
      body: { query, max_results: COUNT },
    }),
  },
  exa: {
    root: "https://api.exa.ai",
    path: "/search",
    request: (query, key) => ({
      headers: { "x-api-key": key },
      body: { query, numResults: COUNT, contents: { text: { maxCharacters: SNIPPET_LENGTH } } },
    }),
  },
};

const words = z.string().nullish();
const results = z.array(
  z.object({ title: words, url: words, content: words, description: words, text: words }),
);
const ANSWER = z.object({
  results: results.optional(),
  web: z.object({ results }).optional(),
  unresponsive_engines: z.array(z.unknown()).optional(),
});

function refusal(provider: string, status: number): ToolError {
  const cause =
    provider === "searxng" && status === 403
      ? "SearXNG needs json among search.formats in its settings"
      : [401, 403].includes(status)
        ? "SKYE_SEARCH_API_KEY was refused"
        : [402, 429, 432].includes(status)
          ? "its rate limit or credit is spent"
          : "it failed";
  return new ToolError(`The search service answered HTTP ${status}: ${cause}.`);
}

/** The operator chose this address, so it is not guarded. Failures are `ToolError`s. */
export async function search(
  settings: SearchSettings,
  query: string,
  signal: AbortSignal,
  send = fetch,
): Promise<Hit[]> {
  const provider = PROVIDERS[settings.provider];
  const { params, headers, body } = provider.request(shorten(query, MAX_QUERY_LENGTH), settings.apiKey ?? "");
  const url = new URL(settings.url ?? provider.root ?? "");
  if (!url.pathname.endsWith(provider.path)) url.pathname = url.pathname.replace(/\/$/, "") + provider.path;
  for (const [name, value] of Object.entries(params ?? {})) url.searchParams.set(name, value);

  const answer = await reach("The search service", signal, async (limited) => {
    const response = await send(url, {
      headers: {
        accept: "application/json",
        ...(body && { "content-type": "application/json" }),
        ...headers,
      },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      // A redirect would carry the key along.
      redirect: "manual",
      signal: limited,
    });
    const bytes = await readBody(response);
    if (!response.ok) throw refusal(settings.provider, response.status);
    return ANSWER.parse(JSON.parse(bytes.toString()));
  });
  const found = answer.results ?? answer.web?.results ?? [];
  if (found.length === 0 && answer.unresponsive_engines?.length) {
    throw new ToolError("The search found nothing, and some of its engines did not answer.");
  }
  const { decodeHTML } = await import("entities");
  const plain = (text: string) =>
    shorten(decodeHTML(text.replace(/<\/?(strong|b|em)>/g, "")), SNIPPET_LENGTH);
  return found
    .flatMap(({ title, url: address, content, description, text }) =>
      address && address.length <= MAX_URL_LENGTH
        ? { title: plain(title ?? ""), url: address, snippet: plain(content ?? description ?? text ?? "") }
        : [],
    )
    .slice(0, COUNT);
}

export function searchTool(settings: SearchSettings, send?: typeof fetch): Tool {
  const paid = settings.provider !== "searxng";
  return defineTool({
    name: "web_search",
    description: "Search the web. Link the sources that you use.",
    effect: "read",
    paid,
    schema: z.object({ query: z.string().trim().min(1) }),
    async run({ query }, { signal }) {
      const hits = await search(settings, query, signal, send);
      const list = hits.map(({ title, url, snippet }) => [title, url, snippet].filter(Boolean).join("\n"));
      return {
        text: hits.length > 0 ? untrusted("search results", list.join("\n\n")) : "No results.",
        tokens: paid ? SEARCH_TOKENS : 0,
      };
    },
  });
}
