import type { Command } from "../command.ts";

export const agents: Command = { name: "agents", about: { en: "agents", ru: "agents" }, run() {} };
