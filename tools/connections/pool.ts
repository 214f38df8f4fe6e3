import { ConnectionError } from "./errors.ts";
import type { LargeMessageNeeds } from "./large-messages.ts";
import type { Link } from "./mcp.ts";
import type { Server } from "./server.ts";

/** Stands for a scope in work that is nobody's, such as listing the operator's tools. */
export const NO_SCOPE = -1;

/** Sessions that open on demand and close when idle. */
export interface Pool {
  /** Each scope has a session of its own, so that what a server keeps in one does not cross to another. */
  use<T>(
    server: Pick<Server, "key" | "address">,
    scopeId: number,
    task: (link: Link) => Promise<T>,
  ): Promise<T>;
  /** Ends one scope's sessions, or everyone's, as soon as they are not in use. */
  forget(scopeId?: number): void;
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

export function createPool(needs: Omit<LargeMessageNeeds, "scopeId">): Pool {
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
    server: Pick<Server, "key" | "address">,
    scopeId: number,
    task: (link: Link) => Promise<T>,
    isRetry = false,
  ): Promise<T> {
    const key = `${server.key}:${scopeId}`;
    const entry = entries.get(key) ?? {
      link: import("./mcp.ts").then(async (mcp) =>
        mcp.connect(await server.address(), { ...needs, scopeId }),
      ),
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
    return use(server, scopeId, task, true);
  }

  return {
    use,
    forget(scopeId) {
      for (const [key, entry] of entries)
        if (scopeId === undefined || key.endsWith(`:${scopeId}`)) void retire(key, entry);
    },
    async close() {
      const all = [...entries].map(([key, entry]) => retire(key, { ...entry, users: 0 }));
      await Promise.race([Promise.all(all), new Promise((resolve) => setTimeout(resolve, 1000).unref())]);
    },
  };
}
