/** A press on an approval request, and the turn that follows it. */
import { may } from "../../../../agent/permissions.ts";
import { runTurn } from "../../../../agent/turn.ts";
import type { Work } from "../../../../agent/work.ts";
import { allowAlways, deleteApproval, findApproval, type ApprovalRequest } from "../../../../db/approvals.ts";
import { usableConnections } from "../../../../db/connections.ts";
import { openingOf } from "../../../../db/history.ts";
import { addJob } from "../../../../db/jobs.ts";
import type { Edge } from "../../../edge.ts";
import { actorFor, automationActor } from "../../actor.ts";
import type { Response, Visit } from "../../command.ts";
import { createPresence } from "../../presence.ts";
import { words } from "./words.ts";

type Decision = keyof typeof words.en.decisions;

export interface Decided {
  request: ApprovalRequest;
  decision: Decision;
}

export async function decide(visit: Visit, argument: string): Promise<Response> {
  const { tx, scope, place, senderId, actor } = visit;
  const w = words[visit.language];
  const [id, decision] = argument.split(":") as [string, Decision];
  const request = await findApproval(tx, scope.id, Number(id));
  if (!request) return { toast: w.expired };
  const { approverId, connectionId } = request;
  if (!(approverId === null ? await may(actor, "configure") : approverId === senderId))
    return { toast: w.notApprover };
  await deleteApproval(tx, scope.id, Number(id));
  const isUsable = async () =>
    !connectionId || (await usableConnections(tx, scope.id)).some((c) => c.id === connectionId);
  if (decision === "always" && (await isUsable())) await allowAlways(tx, scope.id, request);
  const payload: Decided = { request, decision };
  await addJob(tx, { ...place, kind: "connections", origin: "person", senderId, payload });
  return {
    title: `${w.decided[decision]}: ${request.tool}`,
    text: "",
    code: JSON.stringify(request.args, null, 2),
  };
}

/** Runs exactly the call that was shown, and lets the model carry on under the first turn's limits. */
export async function carryOn(edge: Edge, work: Work, { request, decision }: Decided): Promise<void> {
  const { jobId, senderId, label, ...limits } = request.turn;
  const { chat_id } = work.scope;
  if (decision === "deny") {
    const item = {
      role: "user",
      text: `[The call to ${request.name} was denied, and did not run.]`,
      aside: true,
    } as const;
    return work.commit({ history: label ? [] : [{ item, replayed: true }], end: { outcome: "denied" } });
  }
  await runTurn(edge.assistant, work, {
    // Someone who wrote as a chat has no id to ask about again, and so carries on as a plain member.
    actor: senderId
      ? actorFor(edge.telegram, chat_id, senderId, false)
      : automationActor(edge.telegram, chat_id),
    // Where nobody known asked, whoever approves does.
    payerId: senderId ?? work.job.sender_id,
    limits,
    label,
    progress: label ? undefined : createPresence(edge.telegram, work),
    approved: { tool: edge.connections.approved(request), args: request.args },
    async open() {
      // An automation replays no history, so its task is stated again.
      const task = label ? await openingOf(edge.db, work.place, jobId) : undefined;
      return {
        item: {
          role: "user",
          text: `${task ?? ""}\n[The call to ${request.name} was approved.]`.trim(),
          aside: true,
        },
      };
    },
  });
}
