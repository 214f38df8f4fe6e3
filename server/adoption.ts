import { recordBot, storedBot } from "../db/bot.ts";
import type { Db } from "../db/database.ts";
import { refuseOtherBot } from "./bot.ts";
import { identifyBot } from "./checks.ts";
import type { Config } from "./config.ts";

/** A database without a bot takes the first one that Telegram accepts. Throws while Telegram is away. */
export async function adoptBot(db: Db, config: Config): Promise<void> {
  if (!(await storedBot(db))) await recordBot(db, await identifyBot(config));
  // Another process may have been first.
  await refuseOtherBot(db, config);
}
