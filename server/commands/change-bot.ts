import { describeBot, replaceBot, storedBot } from "../../db/bot.ts";
import { migrate } from "../../db/migrate.ts";
import { readQueues } from "../../db/queues.ts";
import { identifyBot } from "../checks.ts";
import { loadConfig } from "../configure.ts";
import { connectStorage } from "../storage.ts";

export async function changeBot(): Promise<void> {
  const config = loadConfig(["telegram"]);
  const bot = await identifyBot(config);
  await using storage = await connectStorage(config, migrate);
  const { db } = storage;
  const former = await storedBot(db);
  if (former?.id === bot.id) {
    return console.log(`The database already belongs to ${describeBot(bot)}, so nothing was changed.`);
  }
  await replaceBot(db, bot);
  const { jobs, outbox } = await readQueues(db);
  console.log(
    [
      `The database now belongs to ${describeBot(bot)}${former ? `, and no longer to ${describeBot(former)}` : ""}.`,
      `It takes over the waiting work (jobs: ${jobs}, deliveries: ${outbox}), but can write only to people who have`,
      "started it and groups that have added it. Open questions, requests for approval and group talk were dropped.",
      "If the former bot had a webhook, remove it before you start Skye:",
      `  curl ${config.telegram.apiRoot}/botFORMER_TOKEN/deleteWebhook`,
    ].join("\n"),
  );
}
