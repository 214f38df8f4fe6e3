/** What a chat is told when Telegram does not take something that was meant for it. */
import { shorten } from "../../agent/text.ts";
import type { Delivery, Outgoing } from "../../db/outbox.ts";
import { languageOf } from "../../db/scopes.ts";
import { catalogue } from "./wording.ts";

const words = catalogue({
  en: {
    delayed: (name?: string) =>
      `I cannot get ${name ? `the file ${name}` : "one of my messages"} through to Telegram. I will go on with the rest, and keep trying for up to a day. If it does not come, ask me again.`,
    refused: "Telegram refused one of my messages, so it is missing here. /retry answers afresh.",
  },
  ru: {
    delayed: (name) =>
      `Не получается передать в Telegram ${name ? `файл ${name}` : "одно из моих сообщений"}. Продолжу с остальным и буду пробовать ещё до суток. Если так и не придёт, попросите снова.`,
    refused: "Telegram не принял одно из моих сообщений, поэтому здесь его нет. /retry ответит заново.",
  },
});

export function delayNotice(delivery: Delivery): Outgoing {
  const name = delivery.item.kind === "file" ? shorten(delivery.item.name, 200) : undefined;
  return { kind: "screen", screen: { text: words[languageOf(delivery)].delayed(name) } };
}

export function refusalNotice(delivery: Delivery): Outgoing {
  return { kind: "screen", screen: { text: words[languageOf(delivery)].refused } };
}
