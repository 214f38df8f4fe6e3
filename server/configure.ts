import { missingSettings, parseConfig, type Config, type Need } from "./config.ts";
import { readEnvironment } from "./environment.ts";

/** The configuration, from the environment and `.env`. Warnings go to standard error. */
export function loadConfig(needs: Need[] = []): Config {
  const { values, remarks } = readEnvironment();
  for (const { level, detail } of remarks) if (level === "warning") console.error(`skye: ${detail}`);
  return parseConfig(values, needs, remarks);
}

/** `loadConfig`, but in a terminal what is missing is asked for first. */
export async function configure(needs: Need[]): Promise<Config> {
  if (process.stdin.isTTY && missingSettings(readEnvironment().values, needs).length > 0) {
    await (await import("./setup.ts")).setUp(needs);
  }
  return loadConfig(needs);
}
