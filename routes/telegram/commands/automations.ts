import type { Command } from "../command.ts";

export const automations: Command = {
  name: "automations",
  about: { en: "automations", ru: "automations" },
  run() {},
};
