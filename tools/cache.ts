import { LRUCache } from "lru-cache";

/** Text that was costly to get and is wanted again within minutes. The process has one, for all its tools. */
export interface TextCache {
  get(scopeId: number, key: string): string | undefined;
  /** Does nothing once `turn` has aborted, since the chat may have been erased meanwhile. */
  set(scopeId: number, key: string, text: string, turn: AbortSignal): void;
  /** Drops one chat's entries, or everyone's. */
  forget(scopeId?: number): void;
}

/** Three of the longest documents, in at most 32 MB. */
const MAX_CHARACTERS = 16_000_000;

export function createTextCache(): TextCache {
  const texts = new LRUCache<string, string>({
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (text, key) => text.length + key.length,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
  });
  return {
    get: (scopeId, key) => texts.get(`${scopeId}:${key}`),
    set(scopeId, key, text, turn) {
      if (!turn.aborted) texts.set(`${scopeId}:${key}`, text);
    },
    forget(scopeId) {
      if (scopeId === undefined) return texts.clear();
      for (const key of texts.keys().toArray()) if (key.startsWith(`${scopeId}:`)) texts.delete(key);
    },
  };
}
