/** Connections' tools as ordinary function tools. Building them reads the cached lists and opens nothing. */
import {
  ToolError,
  type Tool,
  type ToolContext,
  type ToolResult,
  type ToolSource,
} from "../../agent/tool.ts";
import { addApproval, standingApprovals, type ApprovalRequest } from "../../db/approvals.ts";
import { credentialsOf, updateConnection, usableConnections } from "../../db/connections.ts";
import type { ServerTool, Usable } from "../../db/connections.ts";
import { json } from "../../db/database.ts";
import { notice } from "../../db/notices.ts";
import type { Scope } from "../../db/scopes.ts";
import { STREAM_BYTES } from "../../lib/byte-budget.ts";
import type { Backends } from "../index.ts";
import { createGuardedFetch } from "../web/guarded-fetch.ts";
import { addressOf, openCredentials, sealCredentials, secretsIn, type Keeper } from "./credentials.ts";
import { ConnectionError } from "./errors.ts";
import { createToolLists } from "./lists.ts";
import type { Link } from "./mcp.ts";
import { operatorServers } from "./operator.ts";
import { createPool, NO_SCOPE } from "./pool.ts";
import { wireName } from "./portable.ts";
import { toResult } from "./results.ts";
import { searchable } from "./search.ts";
import type { Server } from "./server.ts";
import { createProbe, type Probe } from "./probe.ts";

export interface Connections {
  tools: ToolSource;
  probe: Probe;
  /** The operator's servers that a scope may use. */
  provided(this: void, scope: Scope): Promise<Server[]>;
  /** The tool that runs an approved call, if its server is still available then. */
  approved(request: ApprovalRequest): Tool;
  /** Drops what the process holds of one scope, or of all. */
  forget(scopeId?: number): void;
  close(): Promise<void>;
}

const RELIST_MS = 3600_000;
/** More than this could not be read before a press. */
const MAX_ARGUMENTS_LENGTH = 12_000;

export async function openConnections(
  needs: Pick<Backends, "db" | "log" | "vault" | "settings" | "workspaces" | "media" | "bytes" | "spools">,
): Promise<Connections> {
  const { db, log, vault, settings, workspaces } = needs;
  const large = { parser: needs.media.parser, spools: needs.spools };
  const pool = createPool(large);
  const lists = createToolLists(db);
  const guardedFetch = createGuardedFetch(settings.web.allowedPrivateHosts);
  const provided = await operatorServers(settings.mcpConfig, pool, log);

  function personalServer({ id, name, ownerId, listed_at }: Usable, tools: ServerTool[]): Server {
    // Read afresh each time, since any process may have refreshed the tokens.
    const keeper: Keeper = {
      async load() {
        const sealed = await credentialsOf(db, id);
        if (!sealed) throw new ConnectionError("withdrawn");
        return openCredentials(vault, sealed);
      },
      save: async (change) =>
        updateConnection(db, id, {
          credentials: sealCredentials(vault, { ...(await keeper.load()), ...change }),
        }),
    };
    return {
      key: `connection:${id}`,
      name,
      connectionId: id,
      ownerId,
      tools,
      listedAt: listed_at.getTime(),
      address: () => addressOf(keeper, guardedFetch, settings.baseUrl),
      secrets: () => keeper.load().then(secretsIn),
      saveTools: (listed) => updateConnection(db, id, { tools: listed }),
    };
  }

  async function serversOf(context: ToolContext): Promise<Server[]> {
    const own = context.holds.connections ? await usableConnections(db, context.scope.id) : [];
    const tools = await lists.forTurn(own, context);
    return [
      ...own.map((one, index) => personalServer(one, tools[index]!)),
      ...(await provided(context.scope)),
    ];
  }

  /** Without its tools. */
  async function findServer(scope: Scope, key: string): Promise<Server | undefined> {
    const own = (await usableConnections(db, scope.id)).map((one) => personalServer(one, []));
    return [...own, ...(await provided(scope))].find((server) => server.key === key);
  }

  async function call(
    key: string,
    tool: string,
    args: unknown,
    { scope, actor, claim, signal }: ToolContext,
  ): Promise<ToolResult> {
    // Looked up again, because sharing may have ended since the turn began. Telegram hides some departures.
    const server = await findServer(scope, key);
    if (!server || (server.ownerId && !(await actor.isAmongMembers(server.ownerId))))
      throw new ConnectionError("withdrawn");
    const use = <T>(task: (link: Link) => Promise<T>) => pool.use(server, scope.id, task);
    const secrets = await server.secrets();
    const { result, changed } = await use(async (link) => {
      using _share = await needs.bytes.take(scope.id, STREAM_BYTES, signal);
      return {
        result: await link.call(tool, args as Record<string, unknown>, signal),
        changed: link.toolsChanged,
      };
    });
    await using _content = result.bytes;
    if (changed || Date.now() - server.listedAt > RELIST_MS) {
      use((link) => link.listTools())
        .then((tools) => server.saveTools(tools))
        .catch((error: unknown) => log.warn({ err: error }, "listing a connection's tools failed"));
    }
    signal.throwIfAborted();
    const renewed = await server.secrets().catch(() => []);
    return await toResult(result, {
      secrets: [...secrets, ...renewed],
      spool: (chunks) => needs.spools.of(scope.id, chunks),
      save: (name, data) => workspaces.save(claim, name, data),
    });
  }

  async function askApproval(
    server: Server,
    tool: string,
    args: unknown,
    context: ToolContext,
  ): Promise<ToolResult> {
    const { scope, actor, limits, claim, label } = context;
    // Escaped, so that no character can hide or reorder what is shown.
    const shown = JSON.stringify(JSON.parse(json(args)), null, 2).replace(/\p{Cf}/gu, (found) =>
      found
        .split("")
        .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
        .join(""),
    );
    if (shown.length > MAX_ARGUMENTS_LENGTH)
      throw new ToolError("The arguments are too long to show for approval.");
    const id = await addApproval(context.db, scope.id, {
      server: server.key,
      name: wireName(server.name, tool),
      connectionId: server.connectionId,
      tool,
      args: args as Record<string, unknown>,
      approverId: server.ownerId ?? (scope.kind === "person" ? scope.chat_id : null),
      topic: context.place.topic,
      turn: { jobId: claim.id, senderId: actor.userId, label, ...limits },
    });
    return {
      text: "Not run yet: awaiting approval. You will be told the decision.",
      status: "awaiting",
      outbox: [
        notice("approval", { id, server: server.name, tool, shown, offersAlways: limits.trigger !== "hook" }),
      ],
    };
  }

  function toolOf(
    server: Server,
    { name, description, parameters, readOnly }: ServerTool,
    isAllowed: boolean,
  ): Tool {
    const asks = !readOnly && !isAllowed;
    return {
      name: wireName(server.name, name),
      description,
      parameters,
      grant: "connections",
      effect: readOnly ? "read" : asks ? "database" : "external",
      run: (args, context) =>
        asks ? askApproval(server, name, args, context) : call(server.key, name, args, context),
    };
  }

  return {
    provided,
    probe: createProbe(guardedFetch, settings.baseUrl, { ...large, scopeId: NO_SCOPE }),
    forget(scopeId) {
      pool.forget(scopeId);
      // They are kept by connection, and are cheap to read again.
      lists.forget();
    },
    async tools(context) {
      const { scope, limits } = context;
      const servers = (await serversOf(context)).filter(({ tools }) => tools.length > 0);
      if (servers.length === 0) return [];
      const standing = limits.trigger === "hook" ? [] : await standingApprovals(db, scope.id);
      const tools = servers.flatMap((server) =>
        server.tools.map((tool) =>
          toolOf(
            server,
            tool,
            standing.some((s) => s.server === server.key && s.tool === tool.name),
          ),
        ),
      );
      return searchable(
        [...new Map(tools.map((tool) => [tool.name, tool])).values()],
        servers.map(({ name }) => name),
      );
    },
    approved: ({ server, name, tool, args }) => ({
      name,
      description: "",
      parameters: {},
      effect: "external",
      run: (_args, context) => call(server, tool, args, context),
    }),
    close: () => pool.close(),
  };
}
