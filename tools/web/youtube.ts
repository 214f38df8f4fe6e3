import type { FetchParams, TranscriptSegment } from "youtube-transcript-plus";
import { z } from "zod";
import { defineTool, ToolError, type Tool } from "../../agent/tool.ts";
import { MIB, type ByteBudget } from "../../lib/byte-budget.ts";
import type { TextCache } from "../cache.ts";
import { offsetArgument, page } from "../paging.ts";
import { reach, readBody } from "./download.ts";
import { withScheme } from "./fetch.ts";

interface Track {
  languageCode: string;
  kind?: string;
}

interface Player {
  playabilityStatus?: { status?: string; reason?: string };
  captions?: { playerCaptionsTracklistRenderer?: { captionTracks?: Track[] } };
}

const BLOCKED = "YouTube is blocking this server's address. The operator can set SKYE_YOUTUBE_PROXY.";
/** A timestamp on every caption would cost as many tokens as the words. */
const PARAGRAPH_SECONDS = 30;

function videoIdOf(given: string): string {
  const url = URL.parse(withScheme(given));
  const isYouTube = url && /(^|\.)(youtu\.be|youtube(-nocookie)?\.com)$/.test(url.hostname);
  const id = isYouTube
    ? (url.searchParams.get("v") ??
      /^\/(?:(?:shorts|live|embed|watch|v|e)\/)?([^/&]*)/.exec(url.pathname)?.[1])
    : given;
  if (!id || !/^[\w-]{11}$/.test(id) || id === "videoseries") {
    throw new ToolError("That is not the address of a YouTube video.");
  }
  return id;
}

function tracksOf({ playabilityStatus, captions }: Player): Track[] {
  const { status = "OK", reason = "" } = playabilityStatus ?? {};
  const tracks = captions?.playerCaptionsTracklistRenderer?.captionTracks ?? [];
  if (tracks.length > 0) return tracks;
  if (status === "OK") throw new ToolError("This video has no captions.");
  if (/\bbot\b/i.test(reason)) throw new ToolError(BLOCKED);
  if (/\bage\b|inappropriate/i.test(reason)) throw new ToolError("This video is age-restricted.");
  if (/private/i.test(reason) || status === "LOGIN_REQUIRED") throw new ToolError("This video is private.");
  throw new ToolError("This video is unavailable: removed, not started yet, or closed to this region.");
}

const baseOf = (language: string) => language.toLowerCase().split(/[-_]/)[0];
const labelOf = ({ languageCode, kind }: Track) => languageCode + (kind === "asr" ? " (automatic)" : "");

/** Best first: the language asked for, then written by a person, then the language that is spoken. */
function rank(tracks: Track[], language = ""): Track[] {
  const spoken = tracks.find(({ kind }) => kind === "asr")?.languageCode ?? "";
  const score = ({ languageCode, kind }: Track) =>
    Number(baseOf(languageCode) === baseOf(language)) * 8 +
    Number(kind !== "asr") * 4 +
    Number(languageCode.toLowerCase() === language.toLowerCase()) * 2 +
    Number(baseOf(languageCode) === baseOf(spoken));
  return tracks.sort((a, b) => score(b) - score(a));
}

function paragraphs(segments: TranscriptSegment[]): string {
  let start = -Infinity;
  return segments
    .map(({ offset, text }) => {
      const words = text.replace(/\s+/g, " ").trim();
      if (offset < start + PARAGRAPH_SECONDS) return ` ${words}`;
      start = offset;
      return `\n[${new Date(offset * 1000).toISOString().slice(11, 19).replace(/^00:/, "")}] ${words}`;
    })
    .join("");
}

/** The operator's proxy makes the connections, so there is no address for the guard to check. */
export function proxiedFetch(proxy: string): typeof fetch {
  let dispatcher: import("undici").Dispatcher | undefined;
  return async (url, init) => {
    const undici = await import("undici");
    dispatcher ??= new undici.ProxyAgent(proxy);
    return (await undici.fetch(url as string, { ...(init as object), dispatcher })) as unknown as Response;
  };
}

/** A video's title and captions. Failures are `ToolError`s. */
export async function fetchCaptions(
  fetcher: typeof fetch,
  video: { id: string; language?: string },
  signal: AbortSignal,
): Promise<string> {
  const [{ fetchTranscript }, { decodeHTML }] = await Promise.all([
    import("youtube-transcript-plus"),
    import("entities"),
  ]);
  let tracks: Track[] = [];

  // The library reports most failures alike and takes the first track, so its requests pass through here.
  async function get({
    url,
    method,
    body,
    headers,
    userAgent = "",
    signal: limited,
  }: FetchParams): Promise<string> {
    const all = { "user-agent": userAgent, "accept-language": "en", ...headers };
    const response = await fetcher(url, { method, body, headers: all, signal: limited });
    const text = (await readBody(response)).toString();
    if ([403, 429].includes(response.status) || text.includes('class="g-recaptcha"'))
      throw new ToolError(BLOCKED);
    if (!response.ok) throw new ToolError(`YouTube answered HTTP ${response.status}.`);
    // An empty answer is how it refuses captions to a client that it doubts.
    if (!text) throw new ToolError(BLOCKED);
    return text;
  }
  const relay = async (params: FetchParams) => new Response(await get(params));

  const { videoDetails, segments } = await reach("YouTube", signal, (limited) =>
    fetchTranscript(video.id, {
      videoDetails: true,
      signal: limited,
      videoFetch: relay,
      transcriptFetch: relay,
      async playerFetch(params: FetchParams) {
        const player = JSON.parse(await get(params)) as Player;
        tracks = rank(tracksOf(player), video.language);
        return Response.json(player);
      },
    }),
  );
  const [chosen = "", ...others] = tracks.map(labelOf);
  const isMissing = video.language && baseOf(tracks[0]!.languageCode) !== baseOf(video.language);
  return [
    `${videoDetails.title} (${videoDetails.author})`,
    `Captions: ${chosen}${isMissing ? ", as there are none in the language asked for" : ""}.` +
      (others.length > 0 ? ` Others: ${others.join(", ")}.` : ""),
    // Captions are escaped twice.
    decodeHTML(paragraphs(segments)).replace(/<\/?(font|i|b|u)\b[^<>]*>/g, ""),
  ].join("\n");
}

export function youtubeTool(
  fetcher: typeof fetch,
  { cache, bytes }: { cache: TextCache; bytes: ByteBudget },
): Tool {
  return defineTool({
    name: "youtube_get_transcript",
    description: "Read a YouTube video's captions.",
    effect: "read",
    schema: z.object({
      url: z.string().trim(),
      language: z.string().max(35).optional().describe("Code, such as en"),
      offset: offsetArgument,
    }),
    async run({ url, language, offset }, { scope, signal }) {
      const id = videoIdOf(url);
      const key = `captions:${id}:${language}`;
      // A video's page is read whole, and runs to over a megabyte.
      using _share = await bytes.take(scope.id, 4 * MIB, signal);
      const text = cache.get(scope.id, key) ?? (await fetchCaptions(fetcher, { id, language }, signal));
      cache.set(scope.id, key, text, signal);
      return page("captions", text, offset);
    },
  });
}
