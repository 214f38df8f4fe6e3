import type { Assistant } from "../agent/assistant.ts";
import type { AccessMode } from "../db/scopes.ts";
import type { Backends } from "../tools/index.ts";
import type { TelegramClient } from "./telegram/client.ts";

/** What the edge is built from. */
export interface Edge extends Backends {
  assistant: Assistant;
  telegram: TelegramClient;
  access: AccessMode;
  /** Words that address Skye in a group. */
  names: string[];
  /** Models that people may pick, the default first. */
  models: string[];
}
