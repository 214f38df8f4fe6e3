import type { Actor } from "../../agent/permissions.ts";
import type { TelegramClient } from "./client.ts";

const LOOKUP_TIMEOUT_MS = 5000;

/** `senderId` is a user's id, or the chat's that someone writes as. An anonymous admin writes as the group. */
export function actorFor(
  telegram: TelegramClient,
  chatId: number,
  senderId: number,
  isOwner: boolean,
): Actor {
  let isAdmin: Promise<boolean> | undefined;
  async function lookUp(): Promise<boolean> {
    if (senderId === chatId || senderId < 0) return senderId === chatId;
    return telegram
      .call("getChatMember", { chat_id: chatId, user_id: senderId }, { timeoutMs: LOOKUP_TIMEOUT_MS })
      .then(({ status }) => status === "creator" || status === "administrator")
      .catch(() => false);
  }
  return { userId: senderId > 0 ? senderId : null, isOwner, isAdmin: () => (isAdmin ??= lookUp()) };
}
