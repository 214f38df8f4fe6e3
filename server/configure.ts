import { missingSettings, parseConfig, type Config, type Need } from "./config.ts";
import { readEnvironment } from "./settings.ts";

/** The configuration. In a terminal, what is missing is asked for first. */
export async function configure(needs: Need[]): Promise<Config> {
  if (process.stdin.isTTY && missingSettings(readEnvironment(), needs).length > 0) {
    await (await import("./setup.ts")).setUp(needs);
  }
  return parseConfig(readEnvironment(), needs);
}
