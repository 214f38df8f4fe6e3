/** Telegram for the tasks: it keeps what Skye sends, and hands over what people attach. */
import { text } from "node:stream/consumers";
import type { TelegramClient } from "../../routes/telegram/client.ts";

export interface Sent {
  text?: string;
  document?: { name: string; content: string };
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
    if (method === "sendMessage") sent.push(payload);
    return method === "getChatMember" ? { status: "administrator" } : true;
  }

  return {
    sent,
    files,
    client: {
      botId: BOT.id,
      call: call as TelegramClient["call"],
      me: (async () => BOT) as TelegramClient["me"],
      async upload(_to, { as, name, chunks }) {
        if (as === "document") sent.push({ document: { name, content: await text(chunks) } });
      },
      async *download(fileId) {
        yield files.get(fileId)!;
      },
      quietForMs: () => 0,
      takeSpareCall: () => false,
    },
  };
}
