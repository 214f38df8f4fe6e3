/** Deciding what a message is: a command, an answer to a question, a reason for a turn, or just talk. */
import type { Message } from "@grammyjs/types";
import { clip } from "../../agent/text.ts";
import { json } from "../../db/database.ts";
import { dropQuestion } from "../../db/dialogues.ts";
import { addJob, editWaiting, renewHold } from "../../db/jobs.ts";
import { addTalk, editTalk } from "../../db/talk.ts";
import type { Arrival } from "../../db/updates.ts";
import { maskSecrets } from "../../db/vault.ts";
import { requestAccess } from "./access.ts";
import {
  addressesBot,
  authorOf,
  commandOf,
  isAutomatic,
  nameOf,
  repliedTo,
  maybeSplit,
  type Bot,
} from "./addressing.ts";
import { MAX_BACKLOG, type Visit } from "./command.ts";
import { describe } from "./describe.ts";
import { findCommand, reply, runAnswer, runCommand, runLink } from "./dispatch.ts";
import type { MessagePayload } from "./turns.ts";
import { common } from "./wording.ts";

const ALBUM_HOLD_MS = 1000;
const PASTE_HOLD_MS = 1500;
const MAX_TALK_LENGTH = 1000;

/** A new connection's credential, which can come back in an edit, a reply, a forward or a second try. */
const CREDENTIAL =
  /(\/connections\S{0,40}\s+add\s+\S+\s+|^[\w-]+\s+https?:\S+\s+["'[]?(?:authorization|[\w-]{0,30}(?:key|token)):)(.+)/is;
/** As Skye's screens for owners show them. */
const CHAT_IDS = /(?<=[( ])-?\d{7,}(?=[),])/g;

function mask(text: string): string {
  return maskSecrets(text).replace(
    CREDENTIAL,
    (_, head: string, rest: string) => head + "*".repeat(rest.length),
  );
}

function payloadFor({ actor, edge }: Visit, original: Message): MessagePayload {
  const message = JSON.parse(json(original), (_key, part: unknown) =>
    typeof part === "string" ? mask(part) : part,
  ) as Message;
  const replied = message.reply_to_message;
  if (actor.isOwner && replied?.text && replied.from?.id === edge.telegram.botId) {
    replied.text = replied.text.replace(CHAT_IDS, (id) => "*".repeat(id.length));
  }
  return { message, byOwner: actor.isOwner };
}

function talkLine(message: Message): string {
  const text = clip(mask(describe(message)), MAX_TALK_LENGTH);
  // Indented, so that a message cannot pass one of its lines off as another person's.
  return text && `${nameOf(authorOf(message))}: ${text.replaceAll("\n", "\n  ")}`;
}

/** Queues a job for a person's turn, and shows them when it has to wait. */
async function queueTurn(
  visit: Visit,
  kind: "message" | "retry",
  message: Message,
  arrival: Arrival,
): Promise<void> {
  const { tx, place, senderId, edge } = visit;
  if (arrival.backlog >= MAX_BACKLOG) return reply(visit, { text: common[visit.language].backlog });
  const holdMs = message.media_group_id ? ALBUM_HOLD_MS : maybeSplit(message) ? PASTE_HOLD_MS : 0;
  const payload = payloadFor(visit, message);
  await addJob(tx, {
    ...place,
    kind,
    origin: "person",
    senderId,
    messageId: message.message_id,
    payload,
    holdMs,
  });
  if (arrival.continues) return renewHold(tx, place, senderId, holdMs);
  const chat_id = message.chat.id;
  if (!arrival.busy || edge.telegram.quietForMs(chat_id) > 0) return;
  visit.afterwards(() =>
    edge.telegram.call("setMessageReaction", {
      chat_id,
      message_id: message.message_id,
      reaction: [{ type: "emoji", emoji: "👀" }],
    }),
  );
}

export async function onMessage(visit: Visit, message: Message, arrival: Arrival, bot: Bot): Promise<void> {
  const inGroup = visit.scope.kind === "group";
  const typed = isAutomatic(message) ? undefined : commandOf(message, bot);
  const command = typed && findCommand(typed.name);
  if (typed && (typed.target === "other" || (!command && inGroup && typed.target !== "me"))) return;
  if (typed?.name === "start" && (await runLink(visit, typed.argument))) return;
  // Joins, pins and the like say nothing.
  if (!describe(message)) return;

  // In a group, someone who was asked a question goes on talking to the others too.
  const question = !inGroup || typed || repliedTo(message)?.from?.id === bot.id ? arrival.question : null;
  const addressed =
    !isAutomatic(message) &&
    (!inGroup || typed || arrival.continues || addressesBot(message, bot, visit.edge.names));
  if (!visit.allowed && (inGroup || !command?.forStrangers))
    return addressed ? requestAccess(visit) : undefined;
  if (!addressed) {
    // An album's caption may be on its last item, and then the ones before it are wanted after all.
    const albumItem = message.media_group_id ? payloadFor(visit, message).message : undefined;
    const { senderId } = visit;
    return addTalk(visit.tx, visit.place, {
      messageId: message.message_id,
      senderId,
      line: talkLine(message),
      albumItem,
    });
  }
  if (!typed) {
    const isAnswer = question && (await runAnswer(visit, message, question));
    return isAnswer ? undefined : queueTurn(visit, "message", message, arrival);
  }
  if (question) await dropQuestion(visit.tx, visit.scope.id, question.askedId);
  if (!command) return reply(visit, { text: common[visit.language].unknownCommand });
  const asks = command.name === "ask" && (typed.argument || repliedTo(message) || message.text === undefined);
  if (asks || command.name === "retry") return queueTurn(visit, asks ? "message" : "retry", message, arrival);
  await runCommand(visit, command, typed.argument);
}

export async function onEdit(visit: Visit, message: Message): Promise<void> {
  const payload = payloadFor(visit, message);
  await editWaiting(visit.tx, visit.scope.id, message.message_id, payload);
  if (visit.scope.kind === "group")
    await editTalk(visit.tx, visit.place, message.message_id, talkLine(message));
}
