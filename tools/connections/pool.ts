import { ConnectionError } from "./errors.ts";
import type { Address, Link } from "./mcp.ts";

/** Sessions that open on demand and close when idle. */
export interface Pool {
  use<T>(key: string, address: () => Promise<Address>, task: (link: Link) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

interface Entry {
  link: Promise<Link>;
  users: number;
  idle?: NodeJS.Timeout;
}

const IDLE_MS = 300_000;
const MAX_IDLE_LINKS = 64;
/** How servers refuse a session that they have forgotten, before running anything. */
const FORGOTTEN = [400, 401, 404];

export function createPool(): Pool {
  const entries = new Map<string, Entry>();

  /** Lets no one else use it, and closes it once nobody does. */
  async function retire(key: string, entry: Entry): Promise<void> {
    if (entries.get(key) === entry) entries.delete(key);
    clearTimeout(entry.idle);
    if (entry.users === 0)
      await entry.link.then(
        (link) => link.close(),
        () => {},
      );
  }

  function release(key: string, entry: Entry): void {
    if (--entry.users > 0) return;
    if (entries.get(key) !== entry) return void retire(key, entry);
    entry.idle = setTimeout(() => void retire(key, entry), IDLE_MS).unref();
    const idle = [...entries].filter(([, other]) => other.users === 0);
    if (idle.length > MAX_IDLE_LINKS) void retire(...idle[0]!);
  }

  async function use<T>(
    key: string,
    address: () => Promise<Address>,
    task: (link: Link) => Promise<T>,
    isRetry = false,
  ): Promise<T> {
    const entry = entries.get(key) ?? {
      link: import("./mcp.ts").then(async (mcp) => mcp.connect(await address())),
      users: 0,
    };
    entries.set(key, entry);
    entry.users++;
    clearTimeout(entry.idle);
    let link: Link | undefined;
    try {
      link = await entry.link;
      if (link.isOpen || isRetry) return await task(link);
    } catch (error) {
      const isForgotten = link && error instanceof ConnectionError && FORGOTTEN.includes(error.status ?? 0);
      if (isRetry || !isForgotten) {
        if (error instanceof ConnectionError || !link) void retire(key, entry);
        throw error;
      }
    } finally {
      release(key, entry);
    }
    void retire(key, entry);
    return use(key, address, task, true);
  }

  return {
    use,
    async close() {
      const all = [...entries].map(([key, entry]) => retire(key, { ...entry, users: 0 }));
      await Promise.race([Promise.all(all), new Promise((resolve) => setTimeout(resolve, 1000).unref())]);
    },
  };
}
