import type { Command } from "../command.ts";

export const admin: Command = { name: "admin", about: { en: "admin", ru: "admin" }, run() {} };
export async function claimLink(_edge: object): Promise<string> {
  return "";
}
