import type { Logger } from "pino";
import type { Tool, ToolSource } from "../agent/tool.ts";
import type { Db } from "../db/database.ts";
import type { Vault } from "../db/vault.ts";
import { createByteBudget, type ByteBudget } from "../lib/byte-budget.ts";
import { createSpools, type Spools } from "../lib/spool.ts";
import { automationTools } from "./automations/index.ts";
import { createTextCache, type TextCache } from "./cache.ts";
import { openConnections, type Connections } from "./connections/index.ts";
import { fileTools } from "./files.ts";
import { createMedia, type Media } from "./media/index.ts";
import { memoryTools } from "./memory.ts";
import { createOutgoingFiles, type OutgoingFiles } from "./outgoing-files.ts";
import { createSandbox, type Sandbox } from "./sandbox/index.ts";
import { sendMessageTool } from "./sending.ts";
import type { ToolSettings } from "./settings.ts";
import { loadSkills, type Skills } from "./skills/index.ts";
import { webTools } from "./web/index.ts";
import { createWorkspaces, type Workspaces } from "./workspace/index.ts";

export interface Basics {
  db: Db;
  log: Logger;
  vault: Vault;
  installationId: string;
  settings: ToolSettings;
  /** Answers the web tools in place of the internet, for `skye eval`. */
  web?: typeof fetch;
}

/** What tools, and the commands that manage the same things, work on. Each asks for the part that it uses. */
export interface Backends extends Basics {
  bytes: ByteBudget;
  spools: Spools;
  cache: TextCache;
  outgoing: OutgoingFiles;
  workspaces: Workspaces;
  sandbox: Sandbox;
  skills: Skills;
  media: Media;
  connections: Connections;
}

export async function openBackends(basics: Basics): Promise<Backends> {
  const withFiles = {
    ...basics,
    bytes: createByteBudget(),
    spools: createSpools(basics.settings.workspaces.dir),
    cache: createTextCache(),
    outgoing: createOutgoingFiles(basics),
    workspaces: createWorkspaces(basics),
  };
  const withSkills = { ...withFiles, skills: await loadSkills(withFiles) };
  const withMedia = { ...withSkills, media: createMedia(withFiles) };
  return { ...withMedia, sandbox: createSandbox(withSkills), connections: await openConnections(withMedia) };
}

/** Drops what this process holds in memory of one scope, or of all. */
export function forgetScope({ cache, connections, media }: Backends, scopeId?: number): void {
  cache.forget(scopeId);
  connections.forget(scopeId);
  media.parser.forget();
}

export async function closeBackends({ sandbox, media, connections }: Backends): Promise<void> {
  await Promise.all([sandbox.close(), media.close(), connections.close()]);
}

/** Every tool. The order is part of the cached prefix, so those that vary by scope come last. */
export function allTools(backends: Backends): (Tool | ToolSource)[] {
  return [
    sendMessageTool(backends),
    ...backends.media.tools,
    ...webTools(backends),
    ...fileTools(backends),
    backends.sandbox.tools,
    memoryTools,
    ...automationTools(backends),
    backends.skills.tools,
    backends.connections.tools,
  ];
}
