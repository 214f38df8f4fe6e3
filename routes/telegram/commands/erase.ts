import type { Command } from "../command.ts";

export const erase: Command = { name: "erase", about: { en: "erase", ru: "erase" }, run() {} };
