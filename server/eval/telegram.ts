/** Telegram for the tasks: it keeps what Skye sends, and hands over what people attach. */
import type { TelegramClient, Upload } from "../../routes/telegram/client.ts";

export interface Sent {
  text?: string;
  document?: Upload;
}

export interface Telegram {
  client: TelegramClient;
  /** What Skye has sent since this was last emptied. */
  sent: Sent[];
  /** Contents by file id. */
  files: Map<string, Buffer>;
}

const BOT = { id: 2, is_bot: true, first_name: "Skye", username: "skye_bot" };

export function createTelegram(): Telegram {
  const sent: Sent[] = [];
  const files = new Map<string, Buffer>();

  async function call(method: string, payload: Sent): Promise<unknown> {
    if (method === "sendMessage" || method === "sendDocument") sent.push(payload);
    return method === "getChatMember" ? { status: "administrator" } : true;
  }

  return {
    sent,
    files,
    client: {
      botId: BOT.id,
      call: call as TelegramClient["call"],
      me: (async () => BOT) as TelegramClient["me"],
      download: async (fileId) => files.get(fileId)!,
      quietForMs: () => 0,
      takeSpareCall: () => false,
    },
  };
}
