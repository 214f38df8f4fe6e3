import type { Command } from "../command.ts";

export const usage: Command = { name: "usage", about: { en: "usage", ru: "usage" }, run() {} };
