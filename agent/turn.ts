import type { Logger } from "pino";
import type { Db } from "../db/database.ts";
import { loadContext, type Context, type ToolCall, type UserItem } from "../db/history.ts";
import { notice, type Notice } from "../db/notices.ts";
import { charge } from "../db/usage.ts";
import { maskSecrets, type Vault } from "../db/vault.ts";
import { needsReading, runCalls } from "./calls.ts";
import type { Compactor } from "./compaction.ts";
import { systemPrompt, volatileNote } from "./instructions.ts";
import { Ledger, type Addition } from "./ledger.ts";
import { ModelError } from "./model-error.ts";
import type { Model, Reply } from "./model.ts";
import type { Actor } from "./permissions.ts";
import { quotaRefusal, type Quotas } from "./quota.ts";
import { estimateTokens, untrusted } from "./text.ts";
import type { Limits, Tool, ToolContext, ToolSource } from "./tool.ts";
import { fitWindow, tokensOf, toolTokens } from "./window.ts";
import type { Work } from "./work.ts";

/** What every turn of a process shares. */
export interface Assistant {
  db: Db;
  log: Logger;
  vault: Vault;
  model: Model;
  compactor: Compactor;
  tools: (Tool | ToolSource)[];
  /** A workspace picture as a data URL fit for a model, or null when it is gone. */
  loadPicture(scopeId: number, path: string): Promise<string | null>;
  contextTokens: number;
  quotas: Quotas;
  maxSteps: number;
  maxTurnMs: number;
}

/** How a turn begins. Without an item the job ends there, with no model call. */
export interface Opening extends Addition {
  item?: UserItem;
  /** Changes that commit together with the opening. */
  alongside?: (tx: Db) => Promise<void>;
  /** An earlier job whose items `alongside` takes out of the conversation. */
  withdraws?: number;
}

/** How a turn shows what it is doing. All of it is best effort. */
export interface Progress {
  /** The model is still writing the call, or the call is running. */
  show(event: { writing: ToolCall } | { running: string }): void;
  /** Something is about to be queued for the chat; nothing shown so far may arrive after it. */
  settle(): Promise<void>;
}

export interface TurnRequest {
  actor: Actor;
  limits: Limits;
  /** Called unless the job has opened already, so it must be safe to repeat. */
  open(signal: AbortSignal): Promise<Opening>;
  /** Ids of the waiting jobs that the opening covers. */
  joins?: number[];
  /** For an automation, what to call it in the conversation. Its turn replays no history. */
  label?: string;
  progress?: Progress;
  /** A call that a person has approved. The turn begins with it, as if the model had just made it. */
  approved?: { tool: Tool; args: object };
  /** Replaces the notice that a failed turn would send. */
  onFailure?(notice: Notice): Addition;
}

const MIN_HISTORY_TOKENS = 500;
const APPROVED_CALL = "approved";

/** Runs or resumes the job's turn to its end. */
export async function runTurn(assistant: Assistant, work: Work, request: TurnRequest): Promise<void> {
  const ending = new AbortController();
  const abort = () => ending.abort(work.signal.reason);
  const timer = setTimeout(() => ending.abort(), assistant.maxTurnMs);
  work.signal.throwIfAborted();
  work.signal.addEventListener("abort", abort, { once: true });
  try {
    const context = await loadContext(assistant.db, work.job, request.label === undefined);
    await new Turn(assistant, work, request, context, ending.signal).run();
  } finally {
    clearTimeout(timer);
  }
}

class Turn {
  #assistant: Assistant;
  #work: Work;
  #request: TurnRequest;
  #stored: Context;
  #context: ToolContext;
  #ledger: Ledger;
  #tools: Tool[] = [];
  #system = "";
  #note = "";
  #historyTokens = 0;

  constructor(assistant: Assistant, work: Work, request: TurnRequest, stored: Context, signal: AbortSignal) {
    this.#assistant = assistant;
    this.#work = work;
    this.#request = request;
    const { actor, limits, label, progress } = request;
    this.#context = {
      db: assistant.db,
      scope: work.scope,
      place: work.place,
      actor,
      limits,
      signal,
      label,
      jobId: work.job.id,
      holds: stored.holds,
    };
    this.#stored = { ...stored, rows: stored.rows.filter((row) => row.job_id !== work.job.id) };
    const own = stored.rows.filter((row) => row.job_id === work.job.id).map((row) => row.item);
    this.#ledger = new Ledger(work, {
      items: own.filter((item, index) => index === 0 || item.role !== "user"),
      spent: stored.spent,
      label,
      beforeSending: async () => progress?.settle(),
    });
  }

  async run(): Promise<void> {
    try {
      const refusal = this.#quotaRefusal();
      if (refusal) return await this.#fail("quota", refusal);
      if (!this.#work.job.opened && !(await this.#open())) return;
      // An owner retried it, but the conversation has been reset or summarised since.
      if (this.#ledger.items.length === 0) return await this.#ledger.commit({ end: { outcome: "no turn" } });
      await this.#equip();
      await this.#loop();
    } catch (error) {
      this.#work.signal.throwIfAborted();
      if (this.#context.signal.aborted) return this.#fail("time limit", notice("timeLimit", {}));
      if (!(error instanceof ModelError)) throw error;
      await this.#fail(`model ${error.kind}`, notice("modelFailed", {}));
    }
    if (this.#quotaRefusal() || this.#stored.rows.length === 0 || this.#historyTokens === 0) return;
    this.#assistant.compactor.consider(
      this.#work.place,
      this.#stored,
      this.#ledger.items,
      this.#historyTokens,
    );
  }

  #quotaRefusal(): Notice | null {
    return quotaRefusal(this.#assistant.quotas, this.#work.scope, this.#ledger.spent);
  }

  async #fail(outcome: string, reason: Notice): Promise<void> {
    this.#ledger.add(this.#request.onFailure?.(reason) ?? { outbox: [reason] });
    const joined = this.#work.job.opened ? [] : this.#request.joins;
    await this.#ledger.commit({
      end: { outcome, failed: true },
      joined,
      withdrawn: outcome === "model refused",
    });
  }

  /** Returns whether there is anything to ask the model. */
  async #open(): Promise<boolean> {
    const { alongside, withdraws, ...opening } = await this.#request.open(this.#context.signal);
    const item = opening.item && { ...opening.item, text: maskSecrets(opening.item.text) };
    const marks = {
      opened: true,
      joined: this.#request.joins,
      end: item ? undefined : { outcome: "no turn" },
    };
    this.#ledger.add({ ...opening, item });
    const { approved } = this.#request;
    const calls = approved && [
      { id: APPROVED_CALL, name: approved.tool.name, arguments: JSON.stringify(approved.args) },
    ];
    if (calls) this.#ledger.add({ item: { role: "assistant", text: "", calls, source: "" } });
    if (alongside) await this.#ledger.commitWith((tx) => alongside(tx).then(() => ({})), marks);
    else if (item && !opening.outbox?.length) this.#ledger.commitMeanwhile(marks);
    else await this.#ledger.commit(marks);
    this.#stored.rows = this.#stored.rows.filter((row) => row.job_id !== withdraws);
    return !!item;
  }

  async #equip(): Promise<void> {
    const { agent, facts } = this.#stored;
    const context = this.#context;
    const [offered, note] = await Promise.all([
      Promise.all(
        this.#assistant.tools.map(async (tool) => (typeof tool === "function" ? tool(context) : [tool])),
      ),
      volatileNote(context, facts, this.#ledger.items[0]?.text ?? ""),
    ]);
    const within = (names: string[] | null | undefined, tool: Tool) =>
      names?.includes(tool.grant ?? tool.name) ?? true;
    this.#tools = offered
      .flat()
      .filter((tool) => tool.name === "send_message" || within(agent?.tools, tool))
      .filter((tool) => tool.effect === "send" || within(context.limits.tools, tool));
    this.#system = systemPrompt(context, this.#tools, agent);
    this.#note = note;
    const fixed = estimateTokens(this.#system + note) + toolTokens(this.#shownTools());
    this.#historyTokens = Math.max(MIN_HISTORY_TOKENS, this.#assistant.contextTokens - fixed);
  }

  #shownTools(): Tool[] {
    return this.#tools.filter((tool) => !tool.isHidden?.());
  }

  async #loop(): Promise<void> {
    const { stats, job } = this.#work;
    const ledger = this.#ledger;
    for (let interrupted = job.started_call; ; interrupted = null) {
      let exchange = ledger.exchanges().at(-1);
      if (!exchange || exchange.results.length >= exchange.reply.calls.length) {
        const refusal = this.#quotaRefusal();
        if (refusal) return this.#fail("quota", refusal);
        if (ledger.exchanges().length >= this.#assistant.maxSteps) {
          return this.#fail("step limit", notice("stepLimit", {}));
        }
        const owed = this.#owesAnswer();
        const { item, tokens } = await this.#ask(!owed);
        const spoken = owed && item.calls.length === 0;
        const speech: Addition = spoken
          ? { said: item.text, outbox: [{ kind: "markdown", text: item.text }] }
          : {};
        ledger.add({ item, tokens: tokens.input + tokens.output, ...speech });
        if (item.calls.length === 0) return ledger.commit({ end: { outcome: "answered" } });
        exchange = { reply: item, results: [] };
      }
      const startedAt = performance.now();
      const { ends } = await runCalls(
        {
          // An approval covers the first step alone, which holds nothing else.
          toolFor: ({ name }) =>
            (ledger.exchanges().length === 1 && this.#request.approved?.tool) ||
            this.#tools.find((tool) => tool.name === name),
          context: this.#context,
          ledger,
          log: this.#assistant.log,
          interrupted,
          isOverQuota: () => !!this.#quotaRefusal(),
          onRun: ({ name }) => this.#request.progress?.show({ running: name }),
        },
        exchange,
      );
      stats.phases.push({ name: "tools", from: startedAt, to: performance.now() });
      await ledger.commit(ends ? { end: { outcome: "answered" } } : {});
      if (ends) return;
    }
  }

  /** Whether a person has been sent nothing since their question, or since the last result worth reading. */
  #owesAnswer(): boolean {
    if (this.#context.limits.trigger !== "person") return false;
    for (const { results } of this.#ledger.exchanges().reverse()) {
      if (results.some(needsReading)) return true;
      if (results.some(({ status }) => status === "sent")) return false;
    }
    return true;
  }

  async #ask(allowEmpty: boolean): Promise<Reply> {
    const { db, model, vault } = this.#assistant;
    const { scope, place, actor, signal } = this.#context;
    const { stats } = this.#work;
    const prepared = new Set<string>();
    for (;;) {
      const { items, pictures } = await this.#window();
      const startedAt = performance.now();
      try {
        const reply = await model({
          prompt: { system: this.#system, tools: this.#shownTools(), items, pictures },
          model: this.#stored.agent?.model ?? scope.model,
          userKey: vault.sign("user", String(actor.userId ?? scope.chat_id)),
          cacheKey: vault.sign("cache", `${place.scopeId}:${place.topic}`).slice(0, 32),
          allowEmpty,
          signal,
          onCall: (call) => {
            if (!prepared.has(call.name))
              this.#tools.find(({ name }) => name === call.name)?.prepare?.(this.#context);
            prepared.add(call.name);
            this.#request.progress?.show({ writing: call });
          },
        });
        stats.steps += 1;
        stats.inputTokens += reply.tokens.input;
        stats.cachedTokens += reply.tokens.cached;
        stats.outputTokens += reply.tokens.output;
        return reply;
      } catch (error) {
        const sent = tokensOf(items);
        // The provider bills a call that was cut short, so stopping must not be a way around the quota.
        if (signal.aborted) await charge(db, scope.id, sent).catch(() => {});
        const overflowed = error instanceof ModelError && error.kind === "overflow";
        if (!overflowed || this.#historyTokens <= MIN_HISTORY_TOKENS) throw error;
        this.#historyTokens = Math.max(
          MIN_HISTORY_TOKENS,
          Math.floor(Math.min(this.#historyTokens, sent) / 2),
        );
      } finally {
        stats.phases.push({ name: "model", from: startedAt, to: performance.now() });
      }
    }
  }

  async #window() {
    const { summary, rows } = this.#stored;
    const [question, ...steps] = this.#ledger.items;
    const own = question ? [{ ...question, text: `${question.text}\n\n${this.#note}` }, ...steps] : [];
    const earlier: UserItem[] = summary
      ? [{ role: "user", text: untrusted("summary of earlier talk", summary) }]
      : [];
    const fitted = fitWindow(
      [...rows.map((row) => row.item), ...own],
      this.#historyTokens - tokensOf(earlier),
    );
    const pictures = new Map<string, string>();
    for (const path of fitted.pictures) {
      const url = await this.#assistant.loadPicture(this.#work.scope.id, path);
      if (url) pictures.set(path, url);
    }
    return { items: [...earlier, ...fitted.items], pictures };
  }
}
