/** The operator's servers, from the usual `mcpServers` file. */
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { z } from "zod";
import { Fault } from "../../db/fault.ts";
import type { Scope } from "../../db/scopes.ts";
import { decodeText } from "../text.ts";
import { secretsIn } from "./credentials.ts";
import { NO_SCOPE, type Pool } from "./pool.ts";
import type { Server } from "./server.ts";

const strings = z.record(z.string(), z.string()).default({});
const entry = z
  .object({
    command: z.string().optional(),
    args: z.array(z.string()).optional(),
    cwd: z.string().optional(),
    env: strings,
    url: z.url().optional(),
    headers: strings,
    disabled: z.boolean().optional(),
    access: z.enum(["owners", "everyone"]).default("owners"),
  })
  .refine(({ command, url }) => !command !== !url, "needs either a command or a url");

type Entry = z.output<typeof entry>;

const RETRY_MS = 60_000;
/** A turn in a process's first moments waits this long, at most, for the first listing. */
const FIRST_LISTING_MS = 2500;

export async function readServerFile(path: string): Promise<[string, Entry][]> {
  const content: unknown = await readFile(path)
    .then(async (bytes) => JSON.parse(await decodeText(bytes)) as unknown)
    .catch((error: NodeJS.ErrnoException) => {
      throw new Fault(
        `SKYE_MCP_CONFIG: ${path} ${error.code ? `cannot be read (${error.code})` : "is not valid JSON"}.`,
      );
    });
  const { data, error } = z.object({ mcpServers: z.record(z.string(), entry) }).safeParse(content);
  if (!data) throw new Fault(`SKYE_MCP_CONFIG: ${path}\n${z.prettifyError(error)}`);
  return Object.entries(data.mcpServers).filter(([, { disabled }]) => !disabled);
}

export function operatorServer(name: string, { command, args, cwd, env, url = "", headers }: Entry): Server {
  const secretValues = Object.entries(env).flatMap(([key, value]) =>
    /key|token|secret|pass|url/i.test(key) ? [value] : [],
  );
  const server: Server = {
    key: `operator:${name}`,
    name,
    connectionId: null,
    ownerId: null,
    tools: [],
    listedAt: 0,
    // The operator's own addresses need no guard.
    address: async () => (command ? { command, args, cwd, env } : { url, headers, fetch }),
    secrets: async () => (command ? secretValues : secretsIn({ url, headers })),
    saveTools: async (tools) => void Object.assign(server, { tools, listedAt: Date.now() }),
  };
  return server;
}

/** Lists their tools in the background, and returns what gives a scope its share of them. */
export async function operatorServers(
  path: string | undefined,
  pool: Pool,
  log: Logger,
): Promise<(scope: Scope) => Promise<Server[]>> {
  const all = (path ? await readServerFile(path) : []).map(([name, fields]) => ({
    server: operatorServer(name, fields),
    access: fields.access,
  }));

  async function list(server: Server): Promise<void> {
    try {
      await server.saveTools(
        await pool.use(server, NO_SCOPE, async (link) => {
          return link.listTools().finally(() => void link.close());
        }),
      );
      log.info({ server: server.name, tools: server.tools.length }, "MCP server ready");
    } catch (error) {
      log.warn({ err: error, server: server.name }, "MCP server failed; trying again in a minute");
      setTimeout(() => void list(server), RETRY_MS).unref();
    }
  }

  const firstListing = Promise.race([
    Promise.all(all.map(({ server }) => list(server))),
    sleep(FIRST_LISTING_MS, null, { ref: false }),
  ]);
  return async (scope) => {
    const servers = all
      .filter(({ access }) => access === "everyone" || scope.is_owner)
      .map(({ server }) => server);
    if (servers.length > 0) await firstListing;
    return servers;
  };
}
