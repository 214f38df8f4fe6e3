import type { Command } from "../command.ts";

export const connections: Command = {
  name: "connections",
  about: { en: "connections", ru: "connections" },
  run() {},
};
