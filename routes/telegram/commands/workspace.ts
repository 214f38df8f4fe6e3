import type { Command } from "../command.ts";

export const workspace: Command = {
  name: "workspace",
  about: { en: "workspace", ru: "workspace" },
  run() {},
};
