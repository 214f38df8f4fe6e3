/** Making a picture, on an OpenAI-style or an OpenRouter-style endpoint. */
import { buffer } from "node:stream/consumers";
import { toFile, type OpenAI } from "openai";
import type { Endpoint } from "../../agent/endpoint.ts";
import { ToolError } from "../../agent/tool.ts";
import { dataOf, readAll } from "../../lib/file-data.ts";
import { dataUrl, pictureType, type Picture } from "../documents/picture.ts";
import { download } from "../web/download.ts";
import { createGuardedFetch } from "../web/guarded-fetch.ts";
import { callService, statusOf } from "./service.ts";

export interface Drawing {
  prompt: string;
  size?: string;
  /** Pictures to edit. */
  sources?: Picture[];
}

const TIMEOUT_MS = 300_000;
/** For a service that reports no usage. */
const PICTURE_TOKENS = 5000;

type Method = (
  client: OpenAI,
  order: Drawing & { model: string },
  options: { signal: AbortSignal },
) => Promise<OpenAI.ImagesResponse>;

const viaOpenAi: Method = async (client, { sources, ...order }, options) => {
  if (!sources) return client.images.generate(order, options);
  const files = await Promise.all(
    sources.map(({ bytes, type }, index) => toFile(bytes, `${index + 1}.${type}`, { type: `image/${type}` })),
  );
  return client.images.edit({ ...order, image: files.length === 1 ? files[0]! : files }, options);
};

const viaOpenRouter: Method = (client, { sources, ...order }, options) => {
  const input_references = sources?.map((source) => ({
    type: "image_url",
    image_url: { url: dataUrl(source) },
  }));
  return client.post("/images", { body: { ...order, input_references }, ...options });
};

export function createPainter(
  endpoint: Endpoint,
  allowedPrivateHosts: string[],
): (drawing: Drawing, signal: AbortSignal) => Promise<{ bytes: Buffer; type: string; tokens: number }> {
  const { hostname, port, protocol } = new URL(endpoint.baseUrl);
  // A self-hosted service links to its pictures on its own, private address.
  const ownHost = `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
  const guardedFetch = createGuardedFetch([...allowedPrivateHosts, ownHost]);

  async function fetchPicture(url: string, signal: AbortSignal): Promise<Buffer> {
    const { file } = await download(guardedFetch, url, async (body) => dataOf(await buffer(body)), signal);
    return readAll(file);
  }

  return async (drawing, signal) => {
    const ask = (method: Method) =>
      callService(endpoint, { signal, timeoutMs: TIMEOUT_MS }, (client, options) =>
        method(client, { model: endpoint.model, ...drawing }, options),
      );
    const { data, usage } = await (hostname === "openrouter.ai"
      ? ask(viaOpenRouter)
      : ask(viaOpenAi).catch((error: unknown) =>
          [404, 405].includes(statusOf(error) ?? 0) ? ask(viaOpenRouter) : Promise.reject(error),
        ));
    const { b64_json, url = "" } = data?.[0] ?? {};
    const bytes =
      !b64_json && url?.startsWith("http")
        ? await fetchPicture(url, signal)
        : Buffer.from((b64_json ?? url ?? "").replace(/^data:[^,]*,/, ""), "base64");
    const type = pictureType(bytes);
    if (!type)
      throw new ToolError("The picture service returned no picture. It may have declined the prompt.");
    return { bytes, type, tokens: usage?.total_tokens || PICTURE_TOKENS };
  };
}
