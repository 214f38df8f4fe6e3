import type { Command } from "../command.ts";
import { admin } from "./admin/index.ts";
import { agents } from "./agents/index.ts";
import { automations } from "./automations.ts";
import { connections } from "./connections/index.ts";
import { ask, reset, retry, stop } from "./conversation.ts";
import { erase } from "./erase.ts";
import { exportData } from "./export.ts";
import { help } from "./help.ts";
import { memory } from "./memory.ts";
import { settings } from "./settings.ts";
import { skills } from "./skills.ts";
import { start } from "./start.ts";
import { usage } from "./usage.ts";
import { workspace } from "./workspace.ts";

/** Every command, in the order of Telegram's menu and of `/help`. */
export const commands: Command[] = [
  start,
  help(() => commands),
  ask,
  reset,
  stop,
  retry,
  settings,
  memory,
  agents,
  skills,
  workspace,
  automations,
  connections,
  usage,
  exportData,
  erase,
  admin,
];
