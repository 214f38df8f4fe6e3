/** Running commands, presses and answers: the permission check and the reply are the same for all. */
import type { CallbackQuery, Message } from "@grammyjs/types";
import { may, requiredRole } from "../../agent/permissions.ts";
import { dropQuestion, passQuestion } from "../../db/dialogues.ts";
import { enqueue, type Outgoing } from "../../db/outbox.ts";
import { waitingReplies } from "../../db/unsent.ts";
import type { Arrival } from "../../db/updates.ts";
import { answerWords, cancels } from "./answers.ts";
import { readPress } from "./buttons.ts";
import type { Action, Command, Response, Visit } from "./command.ts";
import { commands } from "./commands/index.ts";
import { common } from "./wording.ts";

export function findCommand(name: string): Command | undefined {
  return commands.find((command) => command.name === name);
}

function findAction(command: string, action: string): Action | undefined {
  const actions = findCommand(command)?.actions ?? {};
  return Object.hasOwn(actions, action) ? actions[action] : undefined;
}

async function runAction(visit: Visit, action: Action, argument: string): Promise<Response> {
  const permission = action.permission ?? "use";
  if (await may(visit.actor, permission)) return action.run(visit, argument);
  return { toast: common[visit.language][requiredRole(permission) === "owner" ? "owner" : "admin"] };
}

/** Past this many unsent replies in a chat, one that is already waiting is not queued again. */
const CROWDED = 10;
/** Past this many, commands are refused, except those that end a flood. */
const FULL = 50;
const ALWAYS_RUN = ["stop", "erase"];

async function queueReply(visit: Visit, item: Outgoing, replyTo?: number): Promise<void> {
  const { count, hasItem } = await waitingReplies(visit.tx, visit.place, item);
  if (count >= CROWDED && hasItem) return;
  await enqueue(visit.tx, { ...visit.place, replyTo, askerId: visit.senderId }, item);
}

async function isFlooded({ tx, place }: Visit): Promise<boolean> {
  return (await waitingReplies(tx, place)).count >= FULL;
}

/** Answers a typed message. */
export async function reply(visit: Visit, response: Response): Promise<void> {
  if (!response) return;
  const screen = "toast" in response ? { text: response.toast } : response;
  const replyTo = visit.scope.kind === "group" ? visit.message?.message_id : undefined;
  await queueReply(visit, { kind: "screen", screen }, replyTo);
}

export async function runCommand(visit: Visit, command: Command, argument: string): Promise<void> {
  if (!ALWAYS_RUN.includes(command.name) && (await isFlooded(visit)))
    return reply(visit, { text: common[visit.language].flooded });
  if (command.dmOnly && visit.scope.kind === "group")
    return reply(visit, { text: common[visit.language].dmOnly });
  await reply(visit, await runAction(visit, command, argument));
}

/** Returns whether `payload` was a deep link that a command answered. */
export async function runLink(visit: Visit, payload: string): Promise<boolean> {
  const [, name = "", token = ""] = /^([a-z]+)_([\w-]+)$/.exec(payload) ?? [];
  const response = visit.scope.kind === "person" ? await findCommand(name)?.link?.(visit, token) : undefined;
  await reply(visit, response);
  return !!response;
}

/** Returns whether the message was the answer. If not, the question stays open, unless the message cancels it. */
export async function runAnswer(
  visit: Visit,
  message: Message,
  question: NonNullable<Arrival["question"]>,
): Promise<boolean> {
  if (cancels(message)) {
    const { language } = visit;
    await dropQuestion(visit.tx, visit.scope.id, question.askedId);
    await reply(visit, { text: question.passed ? answerWords[language].closed : common[language].cancelled });
    // Once the talk has moved on, the word may be about something else, so the model gets it too.
    return !question.passed;
  }
  const action = findAction(question.command, question.action);
  if (!action?.isAnswer?.(message, question)) {
    if (!question.passed) await passQuestion(visit.tx, visit.scope.id, question.askedId);
    return false;
  }
  await dropQuestion(visit.tx, visit.scope.id, question.askedId);
  await reply(visit, await runAction(visit, action, question.state));
  return true;
}

/** Returns the text to flash up, if any. */
export async function runPress(visit: Visit, query: CallbackQuery): Promise<string | undefined> {
  const press = readPress(visit.edge.vault, visit.scope.id, query.data ?? "");
  const action = press && findAction(press.command, press.action);
  if (!action) return common[visit.language].staleButton;
  if (await isFlooded(visit)) return common[visit.language].flooded;
  const response = await runAction(visit, action, press.argument);
  if (response && "toast" in response) return response.toast;
  if (response)
    await queueReply(visit, {
      kind: "screen",
      screen: response,
      edit: query.message?.message_id,
    });
}
