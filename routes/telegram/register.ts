import type { Language } from "../../db/schema.ts";
import type { Vault } from "../../db/vault.ts";
import { ALLOWED_UPDATES } from "./accept.ts";
import type { TelegramClient } from "./client.ts";
import { listed } from "./commands/help.ts";
import { commands } from "./commands/index.ts";
import { LANGUAGES } from "./wording.ts";

export const WEBHOOK_PATH = "/telegram/webhook";

export function webhookSecret(vault: Vault): string {
  return vault.sign("telegram", "webhook");
}

/** Points Telegram at the webhook, or clears it for polling. Updates that wait at Telegram are kept. */
export async function registerWebhook(
  telegram: TelegramClient,
  vault: Vault,
  publicUrl?: string,
): Promise<void> {
  if (!publicUrl) {
    await telegram.call("deleteWebhook", {});
    return;
  }
  await telegram.call("setWebhook", {
    url: publicUrl + WEBHOOK_PATH,
    secret_token: webhookSecret(vault),
    allowed_updates: ALLOWED_UPDATES,
    max_connections: 100,
  });
}

export async function registerCommands(telegram: TelegramClient): Promise<void> {
  for (const language of Object.keys(LANGUAGES) as Language[]) {
    for (const isGroup of [false, true]) {
      await telegram.call("setMyCommands", {
        commands: listed(commands, { isGroup, isOwner: false }).map(({ name, about }) => ({
          command: name,
          description: about[language],
        })),
        scope: { type: isGroup ? "all_group_chats" : "default" },
        language_code: language === "en" ? undefined : language,
      });
    }
  }
}
