/** A terminal that poses as Telegram, so that `skye chat` runs the very code that a DM does. */
import type { InlineKeyboardMarkup, MessageEntity, Update } from "@grammyjs/types";
import { randomInt } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import { Transient } from "../../db/fault.ts";
import { TERMINAL_CHAT } from "../../db/scopes.ts";
import type { TelegramClient, Upload } from "./client.ts";

export interface Terminal {
  client: TelegramClient;
  /** A typed line as an update. A bare number presses that button of the last menu. */
  updateFor(line: string): Update;
}

interface Shown {
  text?: string;
  entities?: MessageEntity[];
  reply_markup?: InlineKeyboardMarkup;
}

/** `keep` stores a file that Skye sent, and returns its path. */
export function createTerminal(
  print: (text: string) => void,
  keep: (file: Upload) => Promise<string>,
): Terminal {
  const from = {
    id: TERMINAL_CHAT,
    is_bot: false,
    first_name: "Terminal",
    language_code: process.env.LANG?.slice(0, 2),
  };
  const chat = { id: TERMINAL_CHAT, type: "private", first_name: from.first_name } as const;
  let presses: string[] = [];
  let messageId = 0;

  function show({ text = "", entities = [], reply_markup }: Shown): void {
    const keys = reply_markup?.inline_keyboard.flat() ?? [];
    const pressable = keys.flatMap((key) => ("callback_data" in key ? [key] : []));
    presses = pressable.map((key) => key.callback_data);
    const lines = [
      text,
      ...[...entities, ...keys].flatMap((link) => ("url" in link ? [`→ ${link.url}`] : [])),
      ...pressable.map((key, index) => `[${index + 1}] ${key.text}`),
    ];
    // A model's text must not steer the terminal.
    print(stripVTControlCharacters(lines.join("\n")).replace(/[^\P{Cc}\n\t]/gu, ""));
  }

  async function call(method: string, payload: Shown): Promise<true> {
    if (method === "sendMessage" || method === "editMessageText") show(payload);
    else if (method === "answerCallbackQuery" && payload.text) print(payload.text);
    return true;
  }

  function unavailable(): never {
    throw new Transient("That works only in Telegram.");
  }

  return {
    client: {
      botId: 0,
      call: call as TelegramClient["call"],
      me: async () => unavailable(),
      upload: async (_to, file) => show({ text: `File: ${await keep(file)}` }),
      download: unavailable,
      quietForMs: () => 0,
      takeSpareCall: () => false,
    },
    updateFor(line) {
      // Negative, so that it cannot be taken for a repeat of one of Telegram's.
      const update_id = -randomInt(1, 2 ** 47);
      const message = {
        message_id: ++messageId,
        date: Math.floor(Date.now() / 1000),
        chat,
        from,
        text: line,
      };
      const data = /^\d+$/.test(line) ? presses[Number(line) - 1] : undefined;
      return data
        ? { update_id, callback_query: { id: "press", from, chat_instance: "", message, data } }
        : { update_id, message };
    },
  };
}
