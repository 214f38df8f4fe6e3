/** Running one step's tool calls, so that each gets exactly one result. */
import type { Logger } from "pino";
import { isPermanent } from "../db/database.ts";
import type { ToolCall, ToolItem } from "../db/history.ts";
import { maskSecrets } from "../db/vault.ts";
import { awaitOwnRound } from "../lib/bulk-work.ts";
import { createTurnstile } from "../lib/turnstile.ts";
import { needsReading } from "./answering.ts";
import { argumentsOf, attachesFiles, coerceArguments, finalOf } from "./arguments.ts";
import type { Addition, Exchange, Ledger } from "./ledger.ts";
import { may } from "./permissions.ts";
import { alreadyDone, isOldResult } from "./repeats.ts";
import { clip } from "./text.ts";
import { ToolError, type Tool, type ToolContext, type ToolResult } from "./tool.ts";

export interface CallSetting {
  toolFor(this: void, call: ToolCall): Tool | undefined;
  context: ToolContext;
  ledger: Ledger;
  log: Logger;
  /** The ids, one to a line, of calls that cost money or act outside, which an earlier process began and never finished. */
  interrupted: string | null;
  isOverQuota(): boolean;
  onRun(tool: Tool): void;
}

interface Planned {
  call: ToolCall;
  tool?: Tool;
  args?: Record<string, unknown>;
}

const MAX_CALLS = 32;
/** So that one step does not crowd the process. */
const READS_AT_ONCE = 8;
const MAX_RESULT_LENGTH = 40_000;
const PREMATURE = "Not sent: you wrote it before you saw this step's other results. Read them, then send.";

const isMessage = ({ tool }: Planned) => tool?.effect === "send";
const isSlow = ({ tool }: Planned) => tool?.effect === "read" || tool?.effect === "external" || !!tool?.paid;
/** A result that the model has had before is no news, but a second failure is. */
const isUnread = (result: ToolItem) => needsReading(result) && (!result.repeat || result.status === "error");

/** The messages that open a step and need nothing that it makes. Without slow work, nothing is gained. */
function notesBeforeSlowWork(step: Planned[]): Planned[] {
  const messages = step.filter(isMessage);
  const end = messages.findIndex(({ args }) => finalOf(args) || attachesFiles(args));
  const notes = end < 0 ? messages : messages.slice(0, end);
  return step.some((planned) => !notes.includes(planned) && isSlow(planned)) ? notes : [];
}

/** Whether a message may claim what the step's results do not bear out. */
function isPremature({ args }: Planned, results: ToolItem[]): boolean {
  if (!args) return false;
  const final = finalOf(args);
  if (final === undefined) return results.some(({ status }) => status === "error");
  return final && results.some((result) => isUnread(result) || result.status === "awaiting");
}

function resultOf({ call, tool }: Planned, returned: ToolResult | string, exchanges: Exchange[]): Addition {
  const { text, pictures, status, ...rest }: ToolResult =
    typeof returned === "string" ? { text: returned } : returned;
  const implied = tool?.effect === "send" ? "sent" : tool?.acknowledges ? "acknowledged" : "result";
  const shown = maskSecrets(clip(text, MAX_RESULT_LENGTH)) || "(empty)";
  const item: ToolItem = { role: "tool", callId: call.id, text: shown, pictures, status: status ?? implied };
  if (item.status !== "sent" && isOldResult(call, item, exchanges)) item.repeat = true;
  return { ...rest, item };
}

/** A tool that ignores its signal must not hold the chat. */
function untilAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Answers the step's open calls. The last results are left for the caller to commit. */
export async function runCalls(
  setting: CallSetting,
  { reply, results }: Exchange,
): Promise<{ ends: boolean }> {
  const { context, ledger } = setting;
  const resultsSoFar = () => ledger.exchanges().at(-1)!.results;
  const failure = (planned: Planned, text: string) =>
    resultOf(planned, { text: `Error: ${text}`, status: "error" }, ledger.exchanges());

  const wasInterrupted = ({ call }: Planned) => setting.interrupted?.split("\n").includes(call.id);

  /** Stores all that came before, with a mark by which a later process knows not to repeat these calls. */
  const begin = (calls: Planned[]) =>
    ledger.commit({ startedCall: calls.map(({ call }) => call.id).join("\n") || undefined });

  async function refusal(planned: Planned): Promise<string | undefined> {
    const { call, tool, args } = planned;
    if (reply.calls.indexOf(call) >= MAX_CALLS) return `Skipped: at most ${MAX_CALLS} calls run in one step.`;
    if (!tool) return `There is no tool named ${call.name}.`;
    if (!args) return "The arguments are not a complete JSON object. If they were long, use less at a time.";
    if (wasInterrupted(planned) && !isMessage(planned)) {
      return "This call was interrupted by a restart and may or may not have taken effect. Check before repeating it.";
    }
    if (tool.paid && setting.isOverQuota()) return "Today's quota is spent.";
    if (!(await may(context.actor, tool.permission ?? "use"))) return "Only this group's admins may do that.";
  }

  async function invoke(planned: Planned, db = context.db): Promise<Addition> {
    context.signal.throwIfAborted();
    setting.onRun(planned.tool!);
    const running = planned.tool!.run(planned.args, {
      ...context,
      db,
      wasInterrupted: wasInterrupted(planned),
    });
    const returned = await untilAborted(running, context.signal);
    return resultOf(planned, returned, ledger.exchanges());
  }

  function explain(planned: Planned, error: unknown): Addition {
    context.signal.throwIfAborted();
    if (error instanceof ToolError) return failure(planned, error.message);
    setting.log.warn({ err: error, tool: planned.tool?.name }, "tool failed");
    return failure(planned, "The tool failed unexpectedly.");
  }

  const attempt = (planned: Planned) => invoke(planned).catch((error: unknown) => explain(planned, error));

  /** The result of a call that is not to run. */
  async function skip(planned: Planned): Promise<Addition | undefined> {
    const reason = await refusal(planned);
    if (reason) return failure(planned, reason);
    const text = alreadyDone(planned.call, ledger.exchanges(), setting.toolFor);
    if (!text) return undefined;
    return { item: { role: "tool", callId: planned.call.id, text, status: "acknowledged", repeat: true } };
  }

  async function readTogether(reads: Planned[]): Promise<void> {
    const skipped = await Promise.all(reads.map(skip));
    const running = reads.filter((_, index) => !skipped[index]);
    const paid = running.filter(({ tool }) => tool?.paid);
    if (paid.length > 0 || (running.length > 0 && ledger.holdsUnstoredReply())) await begin(paid);
    const places = createTurnstile({ capacity: READS_AT_ONCE, perChat: READS_AT_ONCE });
    const additions = await Promise.all(
      reads.map(async (planned, index) => {
        using _place = await places.enter(context.scope.id, 1);
        if (index >= READS_AT_ONCE) await awaitOwnRound(context.scope.id);
        return skipped[index] ?? (await attempt(planned));
      }),
    );
    for (const addition of additions) ledger.add(addition);
  }

  async function send(planned: Planned): Promise<void> {
    const skipped = await skip(planned);
    if (!skipped && planned.tool?.paid && !wasInterrupted(planned)) await begin([planned]);
    ledger.add(skipped ?? (await attempt(planned)));
  }

  async function write(planned: Planned): Promise<void> {
    const skipped = await skip(planned);
    if (skipped) return ledger.add(skipped);
    if (planned.tool?.effect === "external") {
      await begin([planned]);
      ledger.add(await attempt(planned));
      return ledger.commit();
    }
    await ledger
      .commitWith((tx) => invoke(planned, tx))
      .catch((error: unknown) => {
        // After an outage the commit may have gone through, so only the stored history can say.
        if (!(error instanceof ToolError || isPermanent(error))) throw error;
        ledger.add(explain(planned, error));
      });
  }

  function plan(call: ToolCall): Planned {
    const tool = setting.toolFor(call);
    const args = argumentsOf(call);
    return { call, tool, args: args && coerceArguments(args, tool?.parameters ?? {}) };
  }

  const open = reply.calls.filter((call) => !results.some((result) => result.callId === call.id)).map(plan);
  // Committing would clear the mark of an interrupted call.
  const notes = setting.interrupted ? [] : notesBeforeSlowWork(open);
  for (const note of notes) await send(note);
  if (notes.length > 0) await ledger.commit();

  const reads: Planned[] = [];
  for (const planned of open.filter((one) => !isMessage(one))) {
    const { tool, args = {} } = planned;
    const isRead = !tool || tool.effect === "read";
    if (isRead && !tool?.keepsOrder?.(args)) {
      reads.push(planned);
      continue;
    }
    await readTogether(reads.splice(0));
    await (isRead ? readTogether([planned]) : write(planned));
  }
  await readTogether(reads);

  const messages = open.filter(isMessage).slice(notes.length);
  for (const planned of messages) {
    if (isPremature(planned, resultsSoFar())) ledger.add(failure(planned, PREMATURE));
    else await send(planned);
  }
  const all = resultsSoFar();
  const isFinal = messages.some(({ args }) => finalOf(args));
  return { ends: all.some(({ status }) => status === "awaiting") || (isFinal && !all.some(isUnread)) };
}
