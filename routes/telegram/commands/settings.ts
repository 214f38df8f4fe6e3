import type { Command } from "../command.ts";

export const settings: Command = { name: "settings", about: { en: "settings", ru: "settings" }, run() {} };
