import type { Logger } from "pino";
import type { Db } from "../db/database.ts";
import type { Vault } from "../db/vault.ts";
import type { Compactor } from "./compaction.ts";
import type { Model } from "./model.ts";
import type { Quotas } from "./quota.ts";
import type { Tool, ToolSource } from "./tool.ts";

/** Workspace pictures, which hold their share of the byte budget until they are disposed of. */
export interface HeldPictures extends Disposable {
  /** Data URLs fit for a model, by path. One that is gone or broken is missing. */
  urls: Map<string, string>;
}

/** What every turn of a process shares. */
export interface Assistant {
  db: Db;
  log: Logger;
  vault: Vault;
  model: Model;
  compactor: Compactor;
  tools: (Tool | ToolSource)[];
  loadPictures(this: void, scopeId: number, paths: string[], signal: AbortSignal): Promise<HeldPictures>;
  contextTokens: number;
  quotas: Quotas;
  maxSteps: number;
  maxTurnMs: number;
}
