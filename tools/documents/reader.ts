import { hash } from "node:crypto";
import type { Assistant } from "../../agent/assistant.ts";
import { COPIES_IN_A_REQUEST, type ByteBudget } from "../../lib/byte-budget.ts";
import { hashOf, headOf, readAll, sliceOf, type FileData } from "../../lib/file-data.ts";
import type { Spools } from "../../lib/spool.ts";
import type { TextCache } from "../cache.ts";
import type { Workspaces } from "../workspace/index.ts";
import type { Content } from "./extract.ts";
import type { Parser } from "./parser.ts";
import { dataUrl, pictureType } from "./picture.ts";

/** A workspace's files have a `version`. */
type Source = FileData & { version?: string };

export interface Reader {
  /** A picture in the result is known to load. A file that cannot be parsed is a `ToolError`. */
  read(this: void, scopeId: number, file: Source, signal: AbortSignal): Promise<Content>;
  loadPictures: Assistant["loadPictures"];
}

export interface ReaderNeeds {
  workspaces: Workspaces;
  cache: TextCache;
  bytes: ByteBudget;
  spools: Spools;
}

export const MAX_READ_BYTES = 50 * 2 ** 20;
/** Models scale anything larger down themselves. As JPEG this stays well under their 5 MB. */
const PICTURE_SIDE = 1568;
const HASHED_BYTES = 2 ** 16;

/** A version alone could miss a small file that changes twice within one tick of the file system's clock. */
async function keyOf(file: Source): Promise<string> {
  return file.version ? `${file.version}:${hash("sha256", await headOf(file, HASHED_BYTES))}` : hashOf(file);
}

/** Results are kept, since every step shows a picture again and every page needs the whole text. */
export function createReader(parser: Parser, { workspaces, cache, bytes, spools }: ReaderNeeds): Reader {
  /** So that several pages of one file that are asked for together parse it once. */
  const underWay = new Map<string, Promise<Content>>();

  async function pictureUrl(scopeId: number, data: Source, signal: AbortSignal): Promise<string> {
    const key = `picture:${await keyOf(data)}`;
    const url =
      cache.get(scopeId, key) ??
      dataUrl(
        await parser.run(scopeId, { task: "shrinkPicture", data, options: { side: PICTURE_SIDE } }, signal),
      );
    cache.set(scopeId, key, url, signal);
    return url;
  }

  async function loadPicture(
    scopeId: number,
    path: string,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    try {
      await using file = await workspaces.open(scopeId, path, MAX_READ_BYTES);
      return await pictureUrl(scopeId, file, signal);
    } catch {
      signal.throwIfAborted();
    }
  }

  async function contentOf(scopeId: number, data: Source, signal: AbortSignal): Promise<Content> {
    const key = `text:${await keyOf(data)}`;
    const text = cache.get(scopeId, key);
    if (text !== undefined) return { kind: "text", text };
    const shared = underWay.get(`${scopeId}:${key}`);
    if (shared) return shared;
    const parsing = parser.run(scopeId, { task: "extract", data, options: {} }, signal);
    underWay.set(`${scopeId}:${key}`, parsing);
    const content = await parsing.finally(() => underWay.delete(`${scopeId}:${key}`));
    if (content.kind === "text") cache.set(scopeId, key, content.text, signal);
    return content;
  }

  return {
    async read(scopeId, file, signal) {
      if (!pictureType(await headOf(file))) return contentOf(scopeId, file, signal);
      await pictureUrl(scopeId, file, signal);
      return { kind: "picture" };
    },
    async loadPictures(scopeId, paths, signal) {
      // They wait on disk until their size is known and there is room for them.
      await using spool = spools.create(scopeId);
      const waiting = new Map<string, FileData>();
      for (const path of new Set(paths)) {
        const url = await loadPicture(scopeId, path, signal);
        if (!url) continue;
        waiting.set(path, sliceOf(spool, spool.size, url.length));
        await spool.append(Buffer.from(url, "latin1"));
      }
      using held = new DisposableStack();
      if (spool.size > 0) held.use(await bytes.take(scopeId, spool.size * COPIES_IN_A_REQUEST, signal));
      const urls = new Map<string, string>();
      for (const [path, data] of waiting) urls.set(path, (await readAll(data)).toString("latin1"));
      return Object.assign(held.move(), { urls });
    },
  };
}
