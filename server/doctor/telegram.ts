import { createTelegramClient, type TelegramClient } from "../../routes/telegram/client.ts";
import { WEBHOOK_PATH } from "../../routes/telegram/register.ts";
import { checkToken } from "../checks.ts";
import type { Config } from "../config.ts";
import { examine, fault, ok, reasonFor, TIMEOUT_MS, warning, type Finding, type Verdict } from "./finding.ts";

async function checkWebhook(telegram: TelegramClient, publicUrl: string | undefined): Promise<Verdict> {
  const info = await telegram.call("getWebhookInfo", undefined);
  const waiting = `Updates waiting at Telegram: ${info.pending_update_count}.`;
  // Another program's address may have a secret in its path.
  const host = URL.parse(info.url ?? "")?.host;
  if (!publicUrl) {
    return host
      ? warning(
          `Telegram posts to ${host}, and a start would end that. Set SKYE_PUBLIC_URL, or use another token.`,
        )
      : ok(`None is set, so Skye polls. ${waiting}`);
  }
  if (info.url !== publicUrl + WEBHOOK_PATH) {
    return warning(
      `Telegram posts ${host ? `to another address, on ${host}` : "nowhere"}. Start Skye, who sets it.`,
    );
  }
  if (!info.last_error_date) return ok(`Telegram posts to ${info.url}. ${waiting}`);
  const minutes = Math.round((Date.now() / 1000 - info.last_error_date) / 60);
  const failure = `Telegram's last error, ${minutes} min ago, was “${info.last_error_message}”. ${waiting}`;
  // Telegram goes on reporting an error after it has been mended.
  if (info.pending_update_count === 0) return minutes < 60 ? warning(failure) : ok(failure);
  return fault(`${failure} Check the proxy, its certificate and SKYE_PUBLIC_URL.`);
}

async function checkPrivacy(telegram: TelegramClient): Promise<Verdict> {
  return (await telegram.me()).can_read_all_group_messages
    ? ok("It is off, so Skye can follow group talk.")
    : warning(
        "It is on, so in groups Skye misses its name and the talk around its. Turn it off with /setprivacy at @BotFather and add it to the groups again, or make its an admin there.",
      );
}

/** Only a warning, because many servers cannot reach their own public address. */
async function checkAddress(publicUrl: string): Promise<Verdict> {
  const url = publicUrl + WEBHOOK_PATH;
  const remedy = "Start Skye, and check that the proxy leads to it with any path prefix taken off.";
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(url, { method: "POST", redirect: "manual", signal });
    return (await response.text()).includes("Wrong secret")
      ? ok(`${publicUrl} leads to Skye.`)
      : warning(`Something other than Skye answers ${url} (HTTP ${response.status}). ${remedy}`);
  } catch (error) {
    return warning(`Cannot reach ${url} from here. ${reasonFor(error)} ${remedy}`);
  }
}

export async function checkTelegram(config: Config): Promise<Finding[]> {
  const token = await examine(
    "Token",
    async () => ok(await checkToken(config)),
    "Check TELEGRAM_BOT_TOKEN and the network.",
  );
  if (token.level === "fault") return [token];
  const telegram = createTelegramClient(config.telegram);
  const { publicUrl } = config.tools;
  return Promise.all([
    Promise.resolve(token),
    examine("Privacy mode", () => checkPrivacy(telegram)),
    examine("Webhook", () => checkWebhook(telegram, publicUrl)),
    ...(publicUrl ? [examine("Public URL", () => checkAddress(publicUrl))] : []),
  ]);
}
