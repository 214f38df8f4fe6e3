import { hash } from "node:crypto";
import type { Workspaces } from "../workspace/index.ts";
import { createCache } from "../cache.ts";
import type { Content } from "./extract.ts";
import type { Parser } from "./parser.ts";
import { dataUrl, pictureType } from "./picture.ts";

export interface Reader {
  /** A picture in the result is known to load. A file that cannot be parsed is a `ToolError`. */
  read(this: void, scopeId: number, bytes: Buffer, signal: AbortSignal): Promise<Content>;
  /** A workspace picture as a data URL fit for a model, or null when it is gone or broken. */
  loadPicture(this: void, scopeId: number, path: string): Promise<string | null>;
}

export const MAX_READ_BYTES = 50 * 2 ** 20;
/** Models scale anything larger down themselves. As JPEG this stays well under their 5 MB. */
const PICTURE_SIDE = 1568;

/** Results are kept by content, since every step shows a picture again and every page needs the whole text. */
export function createReader(parser: Parser, workspaces: Workspaces): Reader {
  const texts = createCache();
  const pictures = createCache();
  const keyOf = (scopeId: number, bytes: Buffer) => `${scopeId}:${hash("sha256", bytes)}`;

  async function pictureUrl(scopeId: number, bytes: Buffer, signal?: AbortSignal): Promise<string> {
    const key = keyOf(scopeId, bytes);
    const url =
      pictures.get(key) ??
      dataUrl(await parser.run(scopeId, "shrinkPicture", { bytes, side: PICTURE_SIDE }, signal));
    pictures.set(key, url);
    return url;
  }

  return {
    async read(scopeId, bytes, signal) {
      const key = keyOf(scopeId, bytes);
      const text = texts.get(key);
      if (text !== undefined) return { kind: "text", text };
      if (!pictureType(bytes)) {
        const content = await parser.run(scopeId, "extract", { bytes }, signal);
        if (content.kind === "text") texts.set(key, content.text);
        return content;
      }
      await pictureUrl(scopeId, bytes, signal);
      return { kind: "picture" };
    },
    loadPicture: (scopeId, path) =>
      workspaces
        .read(scopeId, path, MAX_READ_BYTES)
        .then((bytes) => pictureUrl(scopeId, bytes))
        .catch(() => null),
  };
}
