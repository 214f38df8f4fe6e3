import { may } from "../../../agent/permissions.ts";
import { dropApprovals } from "../../../db/approvals.ts";
import { resetConversation } from "../../../db/history.ts";
import { hasJobs, voidJobs } from "../../../db/jobs.ts";
import { cancelUnsent } from "../../../db/unsent.ts";
import { dropTalk } from "../../../db/talk.ts";
import type { Command, Response, Visit } from "../command.ts";
import { catalogue } from "../wording.ts";

const words = catalogue({
  en: {
    askWhat: "Write your question after /ask.",
    reset: "A new conversation has begun. What I was asked to remember stays; see /memory.",
    stopped: "Stopped.",
    idle: "There is nothing to stop.",
    notYours: "Only the person who asked, or an admin, can stop this.",
  },
  ru: {
    askWhat: "Напишите вопрос после /ask.",
    reset: "Начат новый разговор. То, что меня просили запомнить, осталось: /memory.",
    stopped: "Остановлено.",
    idle: "Останавливать нечего.",
    notYours: "Остановить может только тот, кто спросил, или администратор.",
  },
});

/** A draft's button stops the work. `/stop` also `cancelsUnsent`, which is how a flood is ended. */
export async function stopTurn(
  { tx, place, actor, senderId, language }: Visit,
  cancelsUnsent = false,
): Promise<Response> {
  const { scopeId, topic } = place;
  const stopsAll = await may(actor, "stopOthers");
  const voided =
    (await dropApprovals(tx, place, stopsAll ? undefined : senderId)) +
    (await voidJobs(tx, scopeId, { topic, origins: ["person"], senderId: stopsAll ? undefined : senderId })) +
    // An automation that has not begun is not what anyone is looking at, so it keeps its place.
    (stopsAll ? await voidJobs(tx, scopeId, { topic, origins: ["automation"], state: "running" }) : 0) +
    (cancelsUnsent ? await cancelUnsent(tx, place, stopsAll ? undefined : senderId) : 0);
  return { text: words[language][voided > 0 ? "stopped" : (await hasJobs(tx, place)) ? "notYours" : "idle"] };
}

// A question, and `/retry`, become turns before any command runs; see `onMessage`.
export const ask: Command = {
  name: "ask",
  about: { en: "Ask me something", ru: "Задать вопрос" },
  run: ({ language }) => ({ text: words[language].askWhat }),
};

export const retry: Command = {
  name: "retry",
  about: { en: "Answer the last message afresh", ru: "Ответить на последнее сообщение заново" },
  run() {},
};

export const stop: Command = {
  name: "stop",
  about: { en: "Stop what I am doing", ru: "Остановить работу" },
  run: (visit) => stopTurn(visit, true),
};

export const reset: Command = {
  name: "reset",
  about: { en: "Begin a new conversation", ru: "Начать новый разговор" },
  permission: "clear",
  async run({ tx, place, language }) {
    await voidJobs(tx, place.scopeId, { topic: place.topic, origins: ["person"] });
    await dropApprovals(tx, place);
    await resetConversation(tx, place);
    await dropTalk(tx, place);
    return { text: words[language].reset };
  },
};
