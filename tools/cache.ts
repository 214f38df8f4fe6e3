import { LRUCache } from "lru-cache";

/** Text that was costly to get and is wanted again within minutes. Keys begin with the scope's id. */
export function createCache(): LRUCache<string, string> {
  return new LRUCache<string, string>({
    maxSize: 24_000_000,
    sizeCalculation: (text, key) => text.length + key.length,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
  });
}
