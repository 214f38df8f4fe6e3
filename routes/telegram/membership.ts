/** Skye being added, removed or blocked, someone leaving, and a group becoming a supergroup. */
import type { Message, Update } from "@grammyjs/types";
import { unshare } from "../../db/connections.ts";
import type { Db } from "../../db/database.ts";
import { voidJobs } from "../../db/jobs.ts";
import { enqueue } from "../../db/outbox.ts";
import type { Language } from "../../db/schema.ts";
import { isAllowed, moveGroup, updateScope } from "../../db/scopes.ts";
import { dropAllTalk } from "../../db/talk.ts";
import type { Edge } from "../edge.ts";
import { requestAccess } from "./access.ts";
import { isPresent } from "./actor.ts";
import { screenParcel, type Visit } from "./command.ts";
import { catalogue } from "./wording.ts";

const words = catalogue({
  en: {
    hello: "Hello! Mention me, reply to me or use /ask, and I will answer.",
    privacy:
      "Telegram's privacy mode hides this group's talk from me, so for now only /ask and replies reach me. " +
      "To change that, make me an admin here, or turn privacy mode off in @BotFather and add me again.",
  },
  ru: {
    hello: "Привет! Упомяните меня, ответьте на моё сообщение или напишите /ask, и я отвечу.",
    privacy:
      "Режим приватности Telegram скрывает от меня переписку, поэтому пока до меня доходят только /ask и ответы. " +
      "Чтобы это изменить, сделайте меня администратором или отключите privacy mode в @BotFather и добавьте меня заново.",
  },
});

async function onRemoved({ tx, scope }: Visit): Promise<void> {
  // Whoever adds Skye to a group again need not be the owner who allowed it.
  const access = scope.kind === "group" && scope.access !== "banned" ? "unknown" : scope.access;
  await updateScope(tx, scope.id, { reachable: false, access });
  await voidJobs(tx, scope.id, { origins: ["person"] });
  await dropAllTalk(tx, scope.id);
}

/** What a group hears when Skye begins to serve it. */
export async function greeting({ telegram }: Edge, language: Language, isAdmin = false): Promise<string> {
  const { hello, privacy } = words[language];
  return isAdmin || (await telegram.me()).can_read_all_group_messages ? hello : `${hello}\n\n${privacy}`;
}

async function onAdded(visit: Visit, isAdmin: boolean): Promise<void> {
  const { tx, edge, actor, place, language } = visit;
  const grants = visit.scope.kind === "group" && actor.isOwner && visit.scope.access !== "banned";
  const scope = await updateScope(tx, visit.scope.id, {
    reachable: true,
    ...(grants && { access: "allowed" }),
  });
  if (scope.kind !== "group") return;
  if (!isAllowed(scope, edge.access)) return requestAccess(visit);
  await enqueue(tx, place, screenParcel(await greeting(edge, language, isAdmin)));
}

export async function onMembership(visit: Visit, update: Update): Promise<void> {
  const { my_chat_member: change, chat_member: other, message } = update;
  const leaver =
    other && !isPresent(other.new_chat_member) ? other.new_chat_member.user : message?.left_chat_member;
  if (leaver) await unshare(visit.tx, visit.scope.id, leaver.id);
  if (!change) return;
  const { old_chat_member: before, new_chat_member: after } = change;
  if (!isPresent(after)) return onRemoved(visit);
  if (!isPresent(before)) await onAdded(visit, after.status === "administrator");
}

/** Both the old chat and the new one announce a move, so the second notice finds nothing to do. */
export async function onMigration(tx: Db, message: Message): Promise<void> {
  const { chat, migrate_to_chat_id: to, migrate_from_chat_id: from } = message;
  await moveGroup(tx, from ?? chat.id, to ?? chat.id);
}
