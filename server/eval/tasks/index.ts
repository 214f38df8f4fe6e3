import type { Task } from "../task.ts";
import { answers } from "./answers.ts";
import { automations } from "./automations.ts";
import { files } from "./files.ts";
import { groups } from "./groups.ts";
import { memory } from "./memory.ts";
import { outsideText } from "./outside-text.ts";
import { reminders } from "./reminders.ts";
import { web } from "./web.ts";

/** Tasks that share a system prompt stand together, for the sake of a small server's cache. */
export const TASKS: Task[] = [
  answers,
  memory,
  reminders,
  files,
  web,
  outsideText,
  groups,
  automations,
].flat();
