/** The jobs in which Skye answers a person. */
import type { Message } from "@grammyjs/types";
import { untrusted } from "../../agent/text.ts";
import { runTurn, type Opening, type TurnRequest } from "../../agent/turn.ts";
import { payloadOf, type Work } from "../../agent/work.ts";
import type { Db } from "../../db/database.ts";
import { lastQuestion, withdrawTurn } from "../../db/history.ts";
import type { Job } from "../../db/jobs.ts";
import { notice } from "../../db/notices.ts";
import type { Parcel } from "../../db/outbox.ts";
import { hasUnread, leftOutBy, markLeftOut, modelFailedIn, requeueUnread } from "../../db/retries.ts";
import { languageOf } from "../../db/scopes.ts";
import { albumItems, dropTalk, talkBefore } from "../../db/talk.ts";
import type { Edge } from "../edge.ts";
import { actorFor } from "./actor.ts";
import { excerpt } from "./answers.ts";
import { screenParcel, withOmitted } from "./command.ts";
import { describe } from "./describe.ts";
import { createPresence } from "./presence.ts";
import { readQuestion } from "./question.ts";
import { catalogue } from "./wording.ts";

export interface MessagePayload {
  message: Message;
  byOwner: boolean;
}

const TALK_BUDGET = 12_000;
const SHOWN_LEFT_OUT = 10;

const leftOutWords = catalogue({
  en: "These earlier messages failed too, and this retry leaves them out. Send again any that you still need:",
  ru: "На эти сообщения тоже не удалось ответить, и в повтор они не вошли. Пришлите заново те, что ещё нужны:",
});

function personsTurn(edge: Edge, work: Work, open: TurnRequest["open"]): Promise<void> {
  const { message, byOwner } = payloadOf<MessagePayload>(work.job);
  return runTurn(edge.assistant, work, {
    actor: actorFor(edge.telegram, work.scope.chat_id, work.job.sender_id ?? work.scope.chat_id, byOwner),
    limits: { trigger: "person" },
    progress: createPresence(edge.telegram, work, message.chat.is_forum),
    joins: work.followers.map((job) => job.id),
    open,
  });
}

/** Puts the talk since Skye's last turn before the question. From then on it lives in the history. */
async function withTalk(edge: Edge, work: Work, opening: Opening, beforeMessageId: number): Promise<Opening> {
  if (work.scope.kind !== "group" || !opening.item) return opening;
  const lines = await talkBefore(edge.db, work.place, beforeMessageId);
  if (lines.length === 0) return opening;
  let left = TALK_BUDGET;
  const talk = lines.slice(lines.findLastIndex((line) => (left -= line.length) < 0) + 1).join("\n");
  return {
    ...opening,
    item: { ...opening.item, text: `${untrusted("group talk", talk)}\n${opening.item.text}` },
    said: `${talk}\n${opening.said ?? ""}`,
    alongside: (tx) => dropTalk(tx, work.place, beforeMessageId),
  };
}

async function openWith(
  edge: Edge,
  work: Work,
  jobs: Pick<Job, "payload">[],
  signal: AbortSignal,
): Promise<Opening> {
  const messages = jobs.map((job) => payloadOf<MessagePayload>(job).message);
  const albumIds =
    work.scope.kind === "group" ? messages.flatMap((message) => message.media_group_id ?? []) : [];
  if (albumIds.length > 0) messages.push(...(await albumItems<Message>(edge.db, work.place, albumIds)));
  messages.sort((a, b) => a.message_id - b.message_id);
  return withTalk(edge, work, await readQuestion(edge, work, messages, signal), messages.at(-1)!.message_id);
}

export function answerMessages(edge: Edge, work: Work): Promise<void> {
  return personsTurn(edge, work, (signal) => openWith(edge, work, [work.job, ...work.followers], signal));
}

/** What a retry does beside its own turn: it queues the unread messages, and names those that it leaves out. */
async function otherFailures(
  edge: Edge,
  work: Work,
  retriedId?: number,
): Promise<{ outbox: Parcel[]; settle: (tx: Db) => Promise<void> }> {
  const language = languageOf(work.scope);
  const leftOut = await leftOutBy(edge.db, work.job, retriedId);
  const lines = leftOut
    .slice(0, SHOWN_LEFT_OUT)
    .map((job) => `• ${excerpt(describe(payloadOf<MessagePayload>(job).message))}`);
  const text = withOmitted(
    [leftOutWords[language], ...lines].join("\n"),
    leftOut.length - lines.length,
    language,
  );
  return {
    outbox: leftOut.length > 0 ? [screenParcel(text)] : [],
    async settle(tx) {
      await requeueUnread(tx, work.job);
      await markLeftOut(tx, leftOut);
    },
  };
}

/** Unread messages take the place of the last question, unless the model failed on that one. */
async function retriesOnlyUnread({ db }: Edge, work: Work): Promise<boolean> {
  if (work.job.opened || !(await hasUnread(db, work.job))) return false;
  const last = await lastQuestion(db, work.place);
  return !last || !(await modelFailedIn(db, last.job_id));
}

export async function answerAgain(edge: Edge, work: Work): Promise<void> {
  if (await retriesOnlyUnread(edge, work)) {
    const { outbox, settle } = await otherFailures(edge, work);
    return work.commit(async (tx) => {
      await settle(tx);
      return { outbox, joined: work.followers.map((job) => job.id), end: { outcome: "requeued" } };
    });
  }
  return personsTurn(edge, work, async () => {
    const last = await lastQuestion(edge.db, work.place);
    if (!last) return { outbox: [notice("nothingToRetry", {})] };
    const { outbox, settle } = await otherFailures(edge, work, last.id);
    return {
      item: last.item,
      outbox,
      withdraws: last.job_id,
      async alongside(tx) {
        await withdrawTurn(tx, work.place, last);
        await settle(tx);
      },
    };
  });
}
