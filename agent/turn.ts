/** One turn, from its opening through its steps to its end. */
import { loadContext, type AssistantItem, type Context, type Item } from "../db/history.ts";
import type { ToolCall, UserItem } from "../db/history.ts";
import type { Db } from "../db/database.ts";
import { notice, type Notice } from "../db/notices.ts";
import { readSpent, type Account } from "../db/usage.ts";
import { maskSecrets } from "../db/vault.ts";
import { annotate, mustTellOfProse, unsentAnswers } from "./answering.ts";
import { createAsker, type Asker, type AskOptions } from "./asker.ts";
import type { Assistant } from "./assistant.ts";
import { runCalls } from "./calls.ts";
import { Ledger, type Addition } from "./ledger.ts";
import { ModelError } from "./model-error.ts";
import { replyInAutomation, replyToPerson, type NextReply } from "./next-reply.ts";
import type { Actor } from "./permissions.ts";
import { accountFor, OverQuota, quotaRefusal } from "./quota.ts";
import { progressOf } from "./repeats.ts";
import { messageParcel, type Limits, type Tool, type ToolContext } from "./tool.ts";
import type { Stats, Work } from "./work.ts";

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
  /** Whose own allowance the turn counts against, where that is not the actor's. */
  payerId?: number | null;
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

const APPROVED_CALL = "approved";

const accountOf = ({ scope }: Work, { payerId, actor }: TurnRequest) =>
  accountFor(scope, payerId ?? actor.userId);

/** About twice what one request can hold. */
const wholeBytesFor = ({ contextTokens }: Assistant) => Math.ceil(contextTokens * 7);

/** Runs or resumes the job's turn to its end. */
export async function runTurn(assistant: Assistant, work: Work, request: TurnRequest): Promise<void> {
  const ending = new AbortController();
  const abort = () => ending.abort(work.signal.reason);
  const timer = setTimeout(() => ending.abort(), assistant.maxTurnMs);
  work.signal.throwIfAborted();
  work.signal.addEventListener("abort", abort, { once: true });
  let turn: Turn | undefined;
  try {
    const context = await loadContext(assistant.db, work.job, accountOf(work, request), {
      replay: request.label === undefined,
      wholeBytes: wholeBytesFor(assistant),
    });
    turn = new Turn(assistant, work, request, context, ending.signal);
    await turn.run();
  } finally {
    clearTimeout(timer);
    // The provider bills a step that was never stored, so stopping must not be a way around the quota.
    await turn?.pay().catch(() => {});
  }
}

class Turn {
  #assistant: Assistant;
  #work: Work;
  #request: TurnRequest;
  #stored: Context;
  #context: ToolContext;
  #account: Account;
  #ledger: Ledger;
  #isOpened: boolean;

  constructor(assistant: Assistant, work: Work, request: TurnRequest, stored: Context, signal: AbortSignal) {
    this.#assistant = assistant;
    this.#work = work;
    this.#request = request;
    this.#isOpened = work.job.opened;
    this.#account = accountOf(work, request);
    const { actor, limits, label, progress } = request;
    this.#context = {
      db: assistant.db,
      scope: work.scope,
      place: work.place,
      actor,
      limits,
      signal,
      grants: (name) => [limits.tools, stored.agent?.tools].every((names) => names?.includes(name) ?? true),
      label,
      claim: work.job,
      holds: stored.holds,
    };
    this.#stored = { ...stored, rows: stored.rows.filter((row) => row.job_id !== work.job.id) };
    const own = stored.rows.filter((row) => row.job_id === work.job.id).map((row) => row.item);
    this.#ledger = new Ledger(work, {
      items: own.filter((item, index) => index === 0 || item.role !== "user"),
      account: this.#account,
      spent: stored.spent,
      label,
      wholeBytes: wholeBytesFor(assistant),
      beforeSending: async () => progress?.settle(),
    });
  }

  async run(): Promise<void> {
    const { items } = this.#ledger;
    let asker: Asker | undefined;
    try {
      await this.#checkQuota();
      if (!this.#isOpened && !(await this.#open())) return;
      // An owner retried it, but the conversation has been reset or summarised since.
      if (!items[0]) return await this.#ledger.commit({ end: { outcome: "no turn" } });
      asker = await createAsker(this.#assistant, this.#context, this.#stored, items[0]);
      await this.#loop(asker);
    } catch (error) {
      this.#work.signal.throwIfAborted();
      if (this.#context.signal.aborted)
        return this.#fail("time limit", notice(this.#isOpened ? "timeLimit" : "notRead", {}));
      if (error instanceof OverQuota) return this.#fail("quota", error.notice);
      if (!(error instanceof ModelError)) throw error;
      return this.#fail(`model ${error.kind}`, notice("modelFailed", {}));
    }
    if (!asker || this.#stored.rows.length === 0) return;
    const { db, compactor } = this.#assistant;
    const account = this.#account;
    const payer = { account, isOverQuota: async () => !!this.#quotaRefusal(await readSpent(db, account)) };
    compactor.consider(this.#work.place, this.#stored, items, asker.budget.summaryTokens, payer);
  }

  pay(): Promise<void> {
    return this.#ledger.pay(this.#assistant.db);
  }

  #quotaRefusal(spent = this.#ledger.spent): Notice | null {
    return quotaRefusal(this.#assistant.quotas, this.#work.scope, this.#account, spent);
  }

  async #checkQuota(): Promise<void> {
    await this.#ledger.recount(this.#assistant.db);
    const refusal = this.#quotaRefusal();
    if (refusal) throw new OverQuota(refusal);
  }

  async #fail(outcome: string, reason: Notice): Promise<void> {
    if (this.#isAwaited())
      this.#ledger.add({ outbox: this.#say(unsentAnswers(this.#ledger.exchanges(), "")).outbox });
    this.#ledger.add(this.#request.onFailure?.(reason) ?? { outbox: [reason] });
    const unread = this.#isOpened ? [] : this.#request.joins;
    // Nobody can retry a run that an allowance refused, so its events are not kept.
    const canBeRetried = this.#isAwaited() || outcome !== "quota";
    await this.#ledger.commit({
      end: { outcome, failed: true },
      ...(canBeRetried ? { alsoFailed: unread } : { joined: unread }),
      withdrawn: outcome === "model refused" || outcome === "model overflow",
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
    this.#isOpened = true;
    this.#stored.rows = this.#stored.rows.filter((row) => row.job_id !== withdraws);
    return !!item;
  }

  async #loop(asker: Asker): Promise<void> {
    const ledger = this.#ledger;
    const { db } = this.#assistant;
    const { approved, progress } = this.#request;
    // An approval covers the first step alone, which holds nothing else.
    const toolFor = ({ name }: ToolCall) =>
      (ledger.exchanges().length === 1 && approved?.tool) || asker.tool(name);
    for (let interrupted = this.#work.job.started_call; ; interrupted = null) {
      const done = ledger.exchanges();
      let exchange = done.at(-1);
      if (!exchange || exchange.results.length >= exchange.reply.calls.length) {
        const state = progressOf(done, toolFor);
        if (state === "finished") return this.#finish();
        await this.#checkQuota();
        if (done.length >= this.#assistant.maxSteps) return this.#fail("step limit", notice("stepLimit", {}));
        if (state === "stuck") return this.#fail("stuck", notice("stuck", {}));
        const { reply, speech } = await this.#timed("model", this.#nextReply(asker, state === "circling"));
        ledger.add({ item: reply, ...this.#say(speech) });
        if (reply.calls.length === 0) return this.#finish(speech);
        exchange = { reply, results: [] };
      }
      if (exchange.reply.calls.some((call) => toolFor(call)?.paid)) await ledger.recount(db);
      const calls = runCalls(
        {
          toolFor,
          context: this.#context,
          ledger,
          log: this.#assistant.log,
          interrupted,
          isOverQuota: () => !!this.#quotaRefusal(),
          onRun: ({ name }) => progress?.show({ running: name }),
        },
        exchange,
      );
      const { ends } = await this.#timed("tools", calls);
      if (ends && !(mustTellOfProse(ledger.exchanges()) && (await this.#hasStepLeft())))
        return this.#finish();
      await ledger.commit();
    }
  }

  async #hasStepLeft(): Promise<boolean> {
    await this.#ledger.recount(this.#assistant.db);
    return this.#ledger.exchanges().length < this.#assistant.maxSteps && !this.#quotaRefusal();
  }

  #say(text: string): Addition {
    return text ? { said: text, outbox: [messageParcel(text, this.#context.limits)] } : {};
  }

  /** Ends the turn well. `speech` is the closing prose that has been queued, if any. */
  #finish(speech = ""): Promise<void> {
    const exchanges = this.#ledger.exchanges();
    const { reply, results } = exchanges.at(-1)!;
    const speaks = !!speech || results.some(({ status }) => status === "sent");
    // An automation that ends in silence has chosen it.
    if (speaks || this.#isAwaited()) this.#ledger.sendFirst(this.#say(unsentAnswers(exchanges, speech)));
    if (speaks && reply.cut) this.#ledger.add({ outbox: [notice("cutOff", {})] });
    return this.#ledger.commit({ end: { outcome: "answered" } });
  }

  #isAwaited(): boolean {
    return this.#context.limits.trigger === "person";
  }

  #nextReply(asker: Asker, isCircling: boolean): Promise<NextReply> {
    return (this.#isAwaited() ? replyToPerson : replyInAutomation)({
      items: annotate(this.#ledger.items, isCircling),
      exchanges: this.#ledger.exchanges(),
      ask: (items, allowEmpty) => this.#ask(asker, items, { allowEmpty, mustAnswer: isCircling }),
    });
  }

  /** One model call, counted and charged. */
  async #ask(
    asker: Asker,
    items: Item[],
    options: Pick<AskOptions, "allowEmpty" | "mustAnswer">,
  ): Promise<AssistantItem> {
    const { stats } = this.#work;
    const prepared = new Set<string>();
    const retries = new AbortController();
    const { item, tokens } = await asker.ask(items, {
      ...options,
      signal: AbortSignal.any([this.#context.signal, retries.signal]),
      beforeRequest: () => this.#checkQuota(),
      onCutShort: (spent) => {
        this.#ledger.add({ tokens: spent });
        const refusal = this.#quotaRefusal();
        if (refusal) retries.abort(new OverQuota(refusal));
      },
      onCall: (call) => {
        if (!prepared.has(call.name)) asker.tool(call.name)?.prepare?.(this.#context);
        prepared.add(call.name);
        this.#request.progress?.show({ writing: call });
      },
    });
    stats.steps += 1;
    stats.inputTokens += tokens.input;
    stats.cachedTokens += tokens.cached;
    stats.outputTokens += tokens.output;
    this.#ledger.add({ tokens: tokens.input + tokens.output });
    return item;
  }

  #timed<T>(name: Stats["phases"][number]["name"], task: Promise<T>): Promise<T> {
    const from = performance.now();
    return task.finally(() => this.#work.stats.phases.push({ name, from, to: performance.now() }));
  }
}
