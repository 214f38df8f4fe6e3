/** Reading who wrote a message, where, and whether it is meant for Skye. */
import type { Chat, Message, User } from "@grammyjs/types";
import { shorten } from "../../agent/text.ts";

export interface Bot {
  id: number;
  username: string;
}

export function textOf(message: Message): string {
  return message.text ?? message.caption ?? "";
}

/** Clients split a long paste at the last line or word that fits 4,096 characters, and mark it in no way. */
export function maybeSplit(message: Message): boolean {
  return textOf(message).length >= 3800;
}

/** Reply chains have thread ids too, and a forum's General topic has none. */
export function topicOf(message: Partial<Pick<Message, "is_topic_message" | "message_thread_id">>): number {
  return (message.is_topic_message && message.message_thread_id) || 0;
}

/** With `sender_chat`, `from` is a placeholder that many people share. */
export function authorOf(message: Message): User | Chat {
  return message.sender_chat ?? message.from ?? message.chat;
}

export function nameOf(who: User | Chat): string {
  const name =
    "title" in who && who.title ? who.title : [who.first_name, who.last_name].filter(Boolean).join(" ");
  return shorten(name, 64) || "Someone";
}

/** Every message in a topic "replies" to the topic's creation, which is no reply. */
export function repliedTo(message: Message): Message | undefined {
  return message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
}

/** Bots could loop with Skye, and a channel's own posts are nobody's request. */
export function isAutomatic(message: Message): boolean {
  return !!message.is_automatic_forward || (!message.sender_chat && !!message.from?.is_bot);
}

export interface TypedCommand {
  name: string;
  argument: string;
  target: "unnamed" | "me" | "other";
}

export function commandOf(message: Message, bot: Bot): TypedCommand | undefined {
  const match = /^\/(\w{1,32})(?:@(\w+))?(?:\s+|$)/.exec(textOf(message));
  if (!match || message.forward_origin) return undefined;
  const [head, name = "", username] = match;
  const isMine = username?.toLowerCase() === bot.username.toLowerCase();
  return {
    name: name.toLowerCase(),
    argument: textOf(message).slice(head.length).trim(),
    target: username ? (isMine ? "me" : "other") : "unnamed",
  };
}

/** Whole words only, and not as a part of an address such as `@skye`, `skye.com` or `/skye`. */
function namesAny(text: string, names: string[]): boolean {
  const words = names.map((name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
  const pattern = String.raw`(?<![\p{L}\p{N}_@/#]|\w\.)(?:${words})(?![\p{L}\p{M}\p{N}_@]|\.[a-z]{2})`;
  return new RegExp(pattern, "iu").test(text.normalize());
}

export function addressesBot(message: Message, bot: Bot, names: string[]): boolean {
  if (repliedTo(message)?.from?.id === bot.id) return true;
  // A forward's words are not the sender's.
  if (message.forward_origin) return false;
  const entities = message.entities ?? message.caption_entities ?? [];
  return (
    entities.some((entity) => entity.type === "text_mention" && entity.user.id === bot.id) ||
    namesAny(textOf(message), [`@${bot.username}`, ...names])
  );
}
