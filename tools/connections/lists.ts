/** People's connections' tool lists, which a turn holds in memory for as long as it lasts. */
import { LRUCache } from "lru-cache";
import type { ToolContext } from "../../agent/tool.ts";
import { toolsOf, type ServerTool, type Usable } from "../../db/connections.ts";
import type { Db } from "../../db/database.ts";
import { createByteBudget, MIB } from "../../lib/byte-budget.ts";

export interface ToolLists {
  /** One list for each connection. Turns with very long ones wait for each other. */
  forTurn(connections: Usable[], context: ToolContext): Promise<ServerTool[][]>;
  forget(): void;
}

const CACHED_BYTES = 8 * MIB;
/** More than most people's connections come to together. */
const ORDINARY_BYTES = MIB / 4;
/** Parsed, a list is this many times its JSON. */
const GROWTH = 4;

export function createToolLists(db: Db): ToolLists {
  const lists = new LRUCache<string, ServerTool[]>({ maxSize: CACHED_BYTES });
  // Not the process's budget, from which the turn's tools take while this is held.
  const budget = createByteBudget();

  async function load({ id, listed_at, listBytes }: Usable): Promise<ServerTool[]> {
    const version = `${id}:${listed_at.getTime()}`;
    const tools = lists.get(version) ?? (await toolsOf(db, id));
    lists.set(version, tools, { size: listBytes });
    return tools;
  }

  return {
    async forTurn(connections, { scope, signal }) {
      const bytes = connections.reduce((sum, { listBytes }) => sum + listBytes, 0);
      if (bytes > ORDINARY_BYTES) {
        const share = await budget.take(scope.id, bytes * GROWTH, signal);
        if (signal.aborted) share[Symbol.dispose]();
        signal.addEventListener("abort", () => share[Symbol.dispose](), { once: true });
      }
      const loaded: ServerTool[][] = [];
      for (const connection of connections) loaded.push(await load(connection));
      return loaded;
    },
    forget: () => lists.clear(),
  };
}
