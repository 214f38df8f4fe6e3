import type { Logger } from "pino";
import type { Db } from "../db/database.ts";
import type { Vault } from "../db/vault.ts";
import type { ByteBudget } from "../lib/byte-budget.ts";
import type { Compactor } from "./compaction.ts";
import type { Model } from "./model.ts";
import type { Quotas } from "./quota.ts";
import type { Tool, ToolSource } from "./tool.ts";

/** What every turn of a process shares. */
export interface Assistant {
  db: Db;
  log: Logger;
  vault: Vault;
  model: Model;
  compactor: Compactor;
  tools: (Tool | ToolSource)[];
  /** A workspace picture as a data URL fit for a model, or null when it is gone. */
  loadPicture(scopeId: number, path: string, signal: AbortSignal): Promise<string | null>;
  bytes: ByteBudget;
  contextTokens: number;
  quotas: Quotas;
  maxSteps: number;
  maxTurnMs: number;
}
