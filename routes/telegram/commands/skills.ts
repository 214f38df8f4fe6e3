import type { Command } from "../command.ts";

export const skills: Command = { name: "skills", about: { en: "skills", ru: "skills" }, run() {} };
