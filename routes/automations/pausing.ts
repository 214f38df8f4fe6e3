import { lockFailing, updateAutomation, type Automation, type PauseReason } from "../../db/automations.ts";
import type { Db } from "../../db/database.ts";
import { enqueue } from "../../db/outbox.ts";
import { isAllowed, languageOf, scopeById, scopeOfChat, type Scope } from "../../db/scopes.ts";
import type { Edge } from "../edge.ts";
import { screenParcel } from "../telegram/command.ts";
import { words } from "./wording.ts";

export const MAX_FAILURES = 5;

/** Why nothing can be sent to this chat, if so. */
function obstacle(edge: Pick<Edge, "access">, scope: Scope): PauseReason | undefined {
  if (!scope.reachable) return "unreachable";
  if (!isAllowed(scope, edge.access)) return "access";
}

/** Why the automation may not run, if so. */
export async function reasonToPause(
  edge: Pick<Edge, "db" | "access">,
  scope: Scope,
  { creator_id }: Automation,
): Promise<PauseReason | undefined> {
  const creator = scope.kind === "group" && creator_id ? await scopeOfChat(edge.db, creator_id) : undefined;
  return obstacle(edge, scope) ?? (creator?.access === "banned" ? "creator" : undefined);
}

/** Says so in the automation's own chat or, where that is closed, in its creator's DM. */
export async function pauseAndTell(
  edge: Pick<Edge, "access">,
  tx: Db,
  automation: Automation,
  reason: PauseReason,
): Promise<void> {
  const { scope_id, creator_id, topic, name } = automation;
  await updateAutomation(tx, automation, { paused: reason });
  const home = (await scopeById(tx, scope_id))!;
  const to = obstacle(edge, home) ? creator_id && (await scopeOfChat(tx, creator_id)) : home;
  if (!to || !to.reachable || to.access === "banned") return;
  const isHome = to.id === home.id;
  const { pausedNotice, reasons } = words[languageOf(to)];
  const text = pausedNotice(name, isHome ? undefined : home.title, reasons[reason]);
  await enqueue(tx, { scopeId: to.id, topic: isHome ? topic : 0 }, screenParcel(text));
}

export function pauseFailing(edge: Pick<Edge, "db" | "access">): Promise<void> {
  return edge.db.transaction().execute(async (tx) => {
    for (const failing of await lockFailing(tx, MAX_FAILURES))
      await pauseAndTell(edge, tx, failing, "failures");
  });
}
