/** Keeping a database to its own bot. */
import { describeBot, storedBot, type Bot } from "../db/bot.ts";
import type { Db } from "../db/database.ts";
import { Fault } from "../db/fault.ts";
import type { Config } from "./config.ts";

/** What to tell the operator, if the token is another bot's. */
export function botMismatch(bot: Bot | undefined, { telegram: { token } }: Config): string | undefined {
  const id = Number.parseInt(token);
  if (!bot || !token || bot.id === id) return undefined;
  return (
    `This database belongs to ${describeBot(bot)}, but TELEGRAM_BOT_TOKEN is for the bot with id ${id}. ` +
    `Use @${bot.username}'s token, or give the other bot a SKYE_DATA_DIR and any DATABASE_URL of its own. ` +
    "To hand all the data to the other bot, run `skye change-bot`."
  );
}

export async function refuseOtherBot(db: Db, config: Config): Promise<void> {
  const mismatch = botMismatch(await storedBot(db), config);
  if (mismatch) throw new Fault(mismatch);
}
