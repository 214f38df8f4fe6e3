import type { Logger } from "pino";
import { recordBot, storedBot } from "../db/bot.ts";
import type { Db } from "../db/database.ts";
import { TelegramOutage } from "../routes/telegram/client.ts";
import { refuseOtherBot } from "./bot.ts";
import { identifyBot } from "./checks.ts";
import type { Config } from "./config.ts";
import { backoffMs, pause } from "./loops.ts";

/** A database without a bot takes the first one that Telegram accepts. An outage is waited out. */
export async function adoptBot(
  config: Config,
  { db, log }: { db: Db; log: Logger },
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 1; !signal.aborted && !(await storedBot(db)); failures++) {
    try {
      await recordBot(db, await identifyBot(config));
    } catch (error) {
      if (!(error instanceof TelegramOutage)) throw error;
      log.warn({ err: error }, "waiting for Telegram to confirm the token");
      await pause(backoffMs(failures, error), signal);
    }
  }
  // Another process may have been first.
  await refuseOtherBot(db, config);
}
