import { COPIES_IN_A_REQUEST } from "../lib/byte-budget.ts";
import type { Assistant } from "./assistant.ts";

/** A request's pictures as data URLs by path. They hold their share of the byte budget until disposed of. */
export interface HeldPictures extends Disposable {
  urls: Map<string, string>;
}

export async function holdPictures(
  assistant: Assistant,
  scopeId: number,
  paths: string[],
  signal: AbortSignal,
): Promise<HeldPictures> {
  const urls = new Map<string, string>();
  using held = new DisposableStack();
  if (paths.length > 0) {
    // Measured first and loaded again from the cache, so that a turn that waits for room holds none of them.
    let size = 0;
    for (const path of paths) size += (await assistant.loadPicture(scopeId, path, signal))?.length ?? 0;
    held.use(await assistant.bytes.take(scopeId, size * COPIES_IN_A_REQUEST, signal));
  }
  for (const path of paths) {
    const url = await assistant.loadPicture(scopeId, path, signal);
    if (url) urls.set(path, url);
  }
  return Object.assign(held.move(), { urls });
}
