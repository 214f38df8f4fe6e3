import type { Command } from "../command.ts";

export const memory: Command = { name: "memory", about: { en: "memory", ru: "memory" }, run() {} };
