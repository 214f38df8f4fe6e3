import type { ChatMember } from "@grammyjs/types";
import type { Actor } from "../../agent/permissions.ts";
import type { TelegramClient } from "./client.ts";

const LOOKUP_TIMEOUT_MS = 5000;

export function isPresent(member: ChatMember): boolean {
  return member.status === "restricted"
    ? member.is_member
    : member.status !== "left" && member.status !== "kicked";
}

/** When Telegram cannot say, the answer is no. */
async function holds(
  telegram: TelegramClient,
  chatId: number,
  userId: number,
  test: (member: ChatMember) => boolean,
): Promise<boolean> {
  if (userId === chatId || userId < 0) return userId === chatId;
  return telegram
    .call("getChatMember", { chat_id: chatId, user_id: userId }, { timeoutMs: LOOKUP_TIMEOUT_MS })
    .then(test, () => false);
}

/** Acts for nobody, and so has no rights beyond a member's. */
export function automationActor(telegram: TelegramClient, chatId: number): Actor {
  return {
    userId: null,
    isOwner: false,
    isAdmin: async () => false,
    isAmongMembers: (userId) => holds(telegram, chatId, userId, isPresent),
  };
}

/** `senderId` is a user's id, or the chat's that someone writes as. An anonymous admin writes as the group. */
export function actorFor(
  telegram: TelegramClient,
  chatId: number,
  senderId: number,
  isOwner: boolean,
): Actor {
  let isAdmin: Promise<boolean> | undefined;
  return {
    ...automationActor(telegram, chatId),
    userId: senderId > 0 ? senderId : null,
    isOwner,
    isAdmin: () =>
      (isAdmin ??= holds(
        telegram,
        chatId,
        senderId,
        ({ status }) => status === "creator" || status === "administrator",
      )),
  };
}
