import type { Command } from "../command.ts";

export const exportData: Command = { name: "export", about: { en: "export", ru: "export" }, run() {} };
