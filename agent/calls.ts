/** Running one step's tool calls, so that each gets exactly one result. */
import type { Logger } from "pino";
import { isPermanent } from "../db/database.ts";
import type { ToolCall, ToolItem } from "../db/history.ts";
import { maskSecrets } from "../db/vault.ts";
import type { Addition, Exchange, Ledger } from "./ledger.ts";
import { may } from "./permissions.ts";
import { parseArguments } from "./request.ts";
import { clip } from "./text.ts";
import { ToolError, type Tool, type ToolContext, type ToolResult } from "./tool.ts";

export interface CallSetting {
  toolFor(call: ToolCall): Tool | undefined;
  context: ToolContext;
  ledger: Ledger;
  log: Logger;
  /** The call with an outside effect that an earlier process began and never finished. */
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
const MAX_RESULT_LENGTH = 40_000;

export const needsReading = ({ status }: ToolItem): boolean => status === "result" || status === "error";

function toAddition({ call, tool }: Planned, returned: ToolResult | string): Addition {
  const { text, pictures, status, ...rest }: ToolResult =
    typeof returned === "string" ? { text: returned } : returned;
  const implied = tool?.effect === "send" ? "sent" : tool?.acknowledges ? "acknowledged" : "result";
  const shown = maskSecrets(clip(text, MAX_RESULT_LENGTH)) || "(empty)";
  return {
    ...rest,
    item: { role: "tool", callId: call.id, text: shown, pictures, status: status ?? implied },
  };
}

const failure = (planned: Planned, text: string) =>
  toAddition(planned, { text: `Error: ${text}`, status: "error" });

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

  async function refusal({ call, tool, args }: Planned): Promise<string | undefined> {
    if (reply.calls.indexOf(call) >= MAX_CALLS) return `Skipped: at most ${MAX_CALLS} calls run in one step.`;
    if (!tool) return `There is no tool named ${call.name}.`;
    if (!args) return "The arguments are not a complete JSON object. If they were long, use less at a time.";
    if (call.id === setting.interrupted) {
      return "This call was interrupted by a restart and may or may not have taken effect. Check before repeating it.";
    }
    if (tool.paid && setting.isOverQuota()) return "Today's quota is spent.";
    if (!(await may(context.actor, tool.permission ?? "use"))) return "Only this group's admins may do that.";
  }

  async function invoke(planned: Planned, db = context.db): Promise<Addition> {
    context.signal.throwIfAborted();
    setting.onRun(planned.tool!);
    return toAddition(
      planned,
      await untilAborted(planned.tool!.run(planned.args, { ...context, db }), context.signal),
    );
  }

  function explain(planned: Planned, error: unknown): Addition {
    context.signal.throwIfAborted();
    if (error instanceof ToolError) return failure(planned, error.message);
    setting.log.warn({ err: error, tool: planned.tool?.name }, "tool failed");
    return failure(planned, "The tool failed unexpectedly.");
  }

  const attempt = (planned: Planned) => invoke(planned).catch((error: unknown) => explain(planned, error));

  async function read(planned: Planned): Promise<Addition> {
    const reason = await refusal(planned);
    return reason ? failure(planned, reason) : attempt(planned);
  }

  async function write(planned: Planned): Promise<void> {
    const reason = await refusal(planned);
    if (reason) return ledger.add(failure(planned, reason));
    if (planned.tool?.effect === "external") {
      await ledger.commit({ startedCall: planned.call.id });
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

  const open = reply.calls
    .filter((call) => !results.some((result) => result.callId === call.id))
    .map((call): Planned => ({ call, tool: setting.toolFor(call), args: parseArguments(call.arguments) }));

  let reads: Planned[] = [];
  async function flushReads(): Promise<void> {
    for (const addition of await Promise.all(reads.map(read))) ledger.add(addition);
    reads = [];
  }
  for (const planned of open.filter(({ tool }) => tool?.effect !== "send")) {
    if (!planned.tool || planned.tool.effect === "read") reads.push(planned);
    else await flushReads().then(() => write(planned));
  }
  await flushReads();

  let final = false;
  for (const planned of open.filter(({ tool }) => tool?.effect === "send")) {
    const isFinal = planned.args?.final === true || planned.args?.final === "true";
    const withheld =
      isFinal && resultsSoFar().some((result) => needsReading(result) || result.status === "awaiting");
    const why = "Not sent: you wrote it before you saw this step's other results. Read them, then send.";
    ledger.add(withheld ? failure(planned, why) : await read(planned));
    final ||= isFinal;
  }
  const all = resultsSoFar();
  return { ends: all.some(({ status }) => status === "awaiting") || (final && !all.some(needsReading)) };
}
