/** The job in which an automation runs. */
import { asideOf, type Addition } from "../../agent/ledger.ts";
import { clip, defuse, untrusted } from "../../agent/text.ts";
import { ToolError } from "../../agent/tool.ts";
import { runTurn, type Opening } from "../../agent/turn.ts";
import { payloadOf, type Work } from "../../agent/work.ts";
import { trimAsides } from "../../db/asides.ts";
import { foldEvents, type HookEvent, type RunPayload } from "../../db/automation-runs.ts";
import { findAutomation, updateAutomation, type Automation, type PauseReason } from "../../db/automations.ts";
import { notice, type Notice } from "../../db/notices.ts";
import { dataOf } from "../../lib/file-data.ts";
import type { Edge } from "../edge.ts";
import { automationActor } from "../telegram/actor.ts";
import { localeOf, screenParcel } from "../telegram/command.ts";
import { wordNotice } from "../telegram/notices.ts";
import { formatTime } from "../telegram/wording.ts";
import { fillIn, isJson } from "./events.ts";
import { pauseAndTell, reasonToPause } from "./pausing.ts";
import { words } from "./wording.ts";

interface Firing {
  automation: Automation;
  work: Work;
  /** A hook's events: the job's own first, then those of its burst. */
  events: (HookEvent & { job_id: number })[];
  /** The note that says a schedule is late, if it is. */
  late?: string;
}

const MAX_FOLDED = 25;
const MAX_BODY_LENGTH = 16_000;
const MAX_VALUE_LENGTH = 3000;
const MAX_VERBATIM_LENGTH = 4000;
/** Every later request pays for what it holds of a verbatim message, though sending it cost nothing. */
const MAX_REPLAYED_LENGTH = 1000;
const LATE_MS = 60_000;
const MISSED_MS = 5000;

const labelOf = ({ id, name }: Automation) => `automation ${id} ${JSON.stringify(name)}`;
const joinedBy = ({ events }: Firing) => events.slice(1).map((event) => event.job_id);

/** Late means that the scheduler was down at its time, or that the run has waited long since. */
function lateNote({ job, scope }: Work, { dueAt }: RunPayload): string | undefined {
  if (!dueAt || (job.created_at.getTime() - dueAt < MISSED_MS && Date.now() - dueAt < LATE_MS)) return;
  const locale = localeOf(scope);
  return words[locale.language].late(formatTime(dueAt, locale));
}

async function sendVerbatim(edge: Edge, firing: Firing): Promise<void> {
  const { automation, work, events, late } = firing;
  const { kind, task, name } = automation;
  const filled = (event: HookEvent) =>
    clip(fillIn(task, event, MAX_VALUE_LENGTH), MAX_VERBATIM_LENGTH).trim() || name;
  const texts = kind === "hook" ? events.map(filled) : [late ? `${task}\n\n${late}` : task];
  await work.commit({
    outbox: [screenParcel(texts.join("\n\n"))],
    history: texts.map((text) => asideOf(labelOf(automation), text, MAX_REPLAYED_LENGTH)),
    joined: joinedBy(firing),
    end: { outcome: "sent" },
  });
  await trimAsides(edge.db, work.place);
}

async function showEvent(
  edge: Edge,
  work: Work,
  event: HookEvent,
  room: number,
  slot: string,
): Promise<string> {
  const body = event.body ?? "";
  const heading = event.event ? `Event: ${event.event}\n` : "";
  const shown = untrusted("webhook", heading + (clip(body, room) || "(empty body)"));
  if (body.length <= room) return shown;
  // Each run reuses the last one's names, so that a sender cannot fill the workspace.
  const path = `hooks/${slot}.${isJson(body) ? "json" : "txt"}`;
  try {
    return `${shown}\nThe whole body is in ${await edge.workspaces.write(work.job, path, dataOf(Buffer.from(body)))}.`;
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return `${shown}\nThe whole body could not be saved in the workspace.`;
  }
}

async function open(edge: Edge, { automation, work, events, late }: Firing): Promise<Opening> {
  const lines = [defuse(`Run ${labelOf(automation)} now. Its task:\n${automation.task}`)];
  // A character is under a third of a token, so a burst takes at most that share of the context.
  const room = Math.min(MAX_BODY_LENGTH, edge.assistant.contextTokens / events.length);
  if (events.length > 1) lines.push(`${events.length} events came together. Cover them in one message.`);
  for (const [index, event] of events.entries())
    lines.push(await showEvent(edge, work, event, room, `${automation.id}-${index + 1}`));
  const announces = late && automation.kind === "once";
  if (late) lines.push(announces ? `The chat has just been told: ${late}` : late);
  return { item: { role: "user", text: lines.join("\n\n") }, outbox: announces ? [screenParcel(late)] : [] };
}

/** The refusal for a spent allowance, as the chat is told of it. */
function quotaNotice({ job, scope }: Work, reason: Notice): Notice | undefined {
  if (reason.key === "quota") return reason;
  if (reason.key !== "personalQuota") return undefined;
  const isCreators = scope.kind === "group" && job.sender_id === null;
  return isCreators ? notice("personalQuota", { ...reason.values, whose: "creator" }) : reason;
}

/** Only the first failure in a row is reported. A one-off has no next time, so its notice carries the task. */
function reportFailure({ automation, work }: Firing, reason: Notice, manual = false): Addition {
  const { kind, failures, name, task } = automation;
  if (failures > 0 && kind !== "once" && !manual) return {};
  const locale = localeOf(work.scope);
  const { failed, itsTask } = words[locale.language];
  const refusal = quotaNotice(work, reason);
  const lines = [failed(name), refusal && wordNotice(refusal, locale).text, kind === "once" && itsTask(task)];
  return { outbox: [screenParcel(lines.filter(Boolean).join("\n\n"))] };
}

function skip(edge: Edge, work: Work, automation: Automation, reason?: PauseReason): Promise<void> {
  const { dueAt } = payloadOf<RunPayload>(work.job);
  return work.commit(async (tx) => {
    if (reason && !automation.paused) await pauseAndTell(edge, tx, automation, reason);
    // A one-off gets its time back, and so is delivered when it is resumed.
    if (dueAt && automation.kind === "once" && !automation.next_run_at)
      await updateAutomation(tx, automation, { next_run_at: new Date(dueAt) });
    return { end: { outcome: "skipped" } };
  });
}

export async function runAutomation(edge: Edge, work: Work): Promise<void> {
  const { job, scope } = work;
  const payload = payloadOf<RunPayload>(job);
  const automation = await findAutomation(edge.db, scope.id, payload.automation);
  if (!automation) return work.commit({ end: { outcome: "skipped" } });
  const isPostponed = automation.kind === "once" && payload.dueAt && automation.next_run_at;
  const reason = await reasonToPause(edge, scope, automation);
  const isHeld = (automation.paused && !payload.manual) || isPostponed || reason;
  if (isHeld && !job.opened) return skip(edge, work, automation, reason);

  const isHook = automation.kind === "hook";
  const events = isHook && !job.opened ? await foldEvents(edge.db, job, automation.id, MAX_FOLDED) : [];
  const firing = { automation, work, events, late: lateNote(work, payload) };
  if (automation.verbatim && !job.opened) return sendVerbatim(edge, firing);
  return runTurn(edge.assistant, work, {
    actor: automationActor(edge.telegram, scope.chat_id),
    payerId: job.sender_id ?? automation.creator_id,
    limits: { trigger: isHook ? "hook" : "schedule", tools: automation.tools ?? undefined },
    label: labelOf(automation),
    joins: joinedBy(firing),
    open: () => open(edge, firing),
    onFailure: (failure) => reportFailure(firing, failure, payload.manual),
  });
}
