/** Taking one update: its id and its effect are stored in one transaction, and only then acknowledged. */
import type { Chat, Message, Update, User } from "@grammyjs/types";
import { isPermanent, type Db } from "../../db/database.ts";
import { isAllowed, saveScope, updateScope, type Scope } from "../../db/scopes.ts";
import { recordUpdate, type Arrival } from "../../db/updates.ts";
import type { Edge } from "../edge.ts";
import { actorFor } from "./actor.ts";
import { authorOf, commandOf, nameOf, textOf, topicOf, type Bot } from "./addressing.ts";
import { TelegramRefusal } from "./client.ts";
import type { Visit } from "./command.ts";
import { stopTurn } from "./commands/conversation.ts";
import { erase } from "./commands/erase.ts";
import { exportData } from "./commands/export.ts";
import { reply, runCommand, runPress } from "./dispatch.ts";
import { transactWithoutWaiting } from "./lookups.ts";
import { onMembership, onMigration } from "./membership.ts";
import { onEdit, onMessage } from "./messages.ts";
import { common, languageFrom } from "./wording.ts";

export const ALLOWED_UPDATES = [
  "message",
  "edited_message",
  "callback_query",
  "my_chat_member",
  "chat_member",
  "stopped_message_generation",
] as const;

/** Where an update comes from. */
interface Source {
  chat: Chat;
  senderId: number;
  topic: number;
  user?: User;
  message?: Message;
}

export function isUpdate(body: unknown): body is Update {
  return Number.isSafeInteger((body as Partial<Update> | null)?.update_id);
}

function sourceOf(update: Update): Source | undefined {
  const message = update.message ?? update.edited_message;
  if (message) {
    return {
      chat: message.chat,
      senderId: authorOf(message).id,
      topic: topicOf(message),
      user: message.from,
      message,
    };
  }
  const { callback_query: press, stopped_message_generation: stop } = update;
  if (press?.message) {
    return {
      chat: press.message.chat,
      senderId: press.from.id,
      topic: topicOf(press.message),
      user: press.from,
    };
  }
  if (stop) return { chat: stop.chat, senderId: stop.chat.id, topic: stop.message_thread_id ?? 0 };
  const member = update.my_chat_member ?? update.chat_member;
  return member && { chat: member.chat, senderId: member.from.id, topic: 0, user: member.from };
}

/** The chat's scope, made or brought up to date. Most updates change nothing and cost no query. */
async function scopeFor(tx: Db, { chat, user, message }: Source, known: Scope | null): Promise<Scope> {
  const speaks = user?.language_code && (chat.type === "private" || !known);
  const fields = {
    title: nameOf(chat.type === "private" && user ? user : chat),
    telegram_language: speaks ? languageFrom(user.language_code) : (known?.telegram_language ?? "en"),
    reachable: message && !message.left_chat_member ? true : (known?.reachable ?? true),
  };
  const isCurrent =
    known && Object.entries(fields).every(([name, value]) => known[name as keyof Scope] === value);
  if (!known) return saveScope(tx, chat.id, fields);
  return isCurrent || !user ? known : updateScope(tx, known.id, fields);
}

async function route(visit: Visit, update: Update, arrival: Arrival, bot: Bot): Promise<string | void> {
  if (update.my_chat_member || update.chat_member || update.message?.left_chat_member)
    return onMembership(visit, update);
  if (visit.scope.access === "banned" || arrival.sender?.access === "banned")
    return update.message && onBanned(visit, update.message, bot);
  visit.afterwards(() => visit.edge.workspaces.touch(visit.scope.id));
  if (update.message) await onMessage(visit, update.message, arrival, bot);
  else if (!visit.allowed) return common[visit.language].staleButton;
  else if (update.edited_message) await onEdit(visit, update.edited_message);
  else if (update.callback_query) return runPress(visit, update.callback_query);
  else await reply(visit, await stopTurn(visit));
}

/** A ban ends the service, and not the right to one's own data. */
async function onBanned(visit: Visit, message: Message, bot: Bot): Promise<void> {
  const typed = visit.scope.kind === "person" ? commandOf(message, bot) : undefined;
  const command = [exportData, erase].find(({ name }) => name === typed?.name);
  if (typed && command) await runCommand(visit, command, typed.argument);
}

async function accept(edge: Edge, update: Update): Promise<void> {
  const source = sourceOf(update);
  if (!source || !["private", "group", "supergroup"].includes(source.chat.type)) return;
  const { chat, senderId, topic, user, message } = source;
  const { telegram } = edge;

  // Telegram is never asked for a plain DM, which is taken even during its outages.
  const isPlainDm = chat.type === "private" && !(message && /^\/\w+@/.test(textOf(message)));
  const bot = isPlainDm ? { id: telegram.botId, username: "" } : await telegram.me();

  let effects: (() => Promise<unknown>)[] = [];
  const toast = await transactWithoutWaiting(edge, async (tx, quickEdge) => {
    effects = [];
    const arrival = await recordUpdate(tx, { id: update.update_id, chatId: chat.id, senderId, topic });
    if (!arrival) return undefined;
    if (message?.migrate_to_chat_id ?? message?.migrate_from_chat_id) return onMigration(tx, message);
    // That Skye is no longer in the chat that a group has moved out of is no removal.
    if (update.my_chat_member && arrival.scope && arrival.scope.chat_id !== chat.id) return undefined;
    const scope = await scopeFor(tx, source, arrival.scope);
    const visit: Visit = {
      edge: quickEdge,
      tx,
      scope,
      place: { scopeId: scope.id, topic },
      actor: actorFor(quickEdge.telegram, chat.id, senderId, senderId > 0 && !!arrival.sender?.is_owner),
      senderId,
      message,
      allowed: isAllowed(scope, edge.access),
      language:
        scope.language ?? (user?.language_code ? languageFrom(user.language_code) : scope.telegram_language),
      timezone: scope.timezone,
      afterwards: (effect) => effects.push(effect),
    };
    return route(visit, update, arrival, bot);
  });

  const press = update.callback_query;
  if (press)
    effects.push(() =>
      telegram.call("answerCallbackQuery", { callback_query_id: press.id, text: toast ?? undefined }),
    );
  for (const effect of effects)
    effect().catch((error: unknown) => edge.log.debug({ err: error }, "side effect failed"));
}

/** The chat whose order an update has to keep; 0 for one that has none or is malformed. */
export function chatOf(update: Update): number {
  try {
    const id = sourceOf(update)?.chat.id;
    return Number.isSafeInteger(id) ? id! : 0;
  } catch {
    return 0;
  }
}

/** Throws only when the update should be sent again. One that can never be handled is logged and dropped. */
export async function acceptUpdate(edge: Edge, update: Update): Promise<void> {
  try {
    await accept(edge, update);
  } catch (error) {
    // The only refusal that gets here is of the token, which the operator can mend.
    if (!isPermanent(error) || error instanceof TelegramRefusal) throw error;
    edge.log.error({ err: error, update: update.update_id }, "update dropped");
  }
}
