import type { Db } from "../db/database.ts";
import { FADED_LENGTH, type AssistantItem, type Entry, type Item, type ToolItem } from "../db/history.ts";
import type { Parcel } from "../db/outbox.ts";
import type { Step } from "../db/steps.ts";
import { charge, readSpent, type Account, type Spent } from "../db/usage.ts";
import { maskSecrets } from "../db/vault.ts";
import { clip, untrusted } from "./text.ts";
import type { Work } from "./work.ts";

export interface Addition {
  item?: Item;
  said?: string;
  outbox?: Parcel[];
  tokens?: number;
}

/** One model reply and the results that its calls have so far. */
export interface Exchange {
  reply: AssistantItem;
  results: ToolItem[];
}

/** What an automation sent, in the form in which it joins the conversation. */
export function asideOf(label: string, said: string, maxLength = Infinity): Entry {
  const text = maskSecrets(untrusted("automation", `You sent this for ${label}:\n${clip(said, maxLength)}`));
  return { item: { role: "user", text, aside: true }, replayed: true, said };
}

const tokensIn = (additions: Addition[]) => additions.reduce((sum, { tokens = 0 }) => sum + tokens, 0);

/** A turn's own items, and what of them is not committed yet. */
export class Ledger {
  readonly items: Item[];
  /** As last read, and what this turn has spent since. */
  spent: Spent;
  #isSpentStale = false;
  #account: Account;
  #work: Work;
  #label: string | undefined;
  #wholeBytes: number;
  #beforeSending: () => Promise<void>;
  #pending: Addition[] = [];
  #earlier: Promise<void> | undefined;

  /** With an automation's `label`, the items stay out of the conversation and only what is said joins it. */
  constructor(
    work: Work,
    from: {
      items: Item[];
      account: Account;
      spent: Spent;
      label?: string;
      wholeBytes: number;
      beforeSending: () => Promise<void>;
    },
  ) {
    this.#work = work;
    this.items = from.items;
    this.#account = from.account;
    this.spent = from.spent;
    this.#label = from.label;
    this.#wholeBytes = from.wholeBytes;
    this.#beforeSending = from.beforeSending;
  }

  add(addition: Addition): void {
    const { item, tokens = 0 } = addition;
    if (item) this.items.push(item);
    if (item?.role === "assistant") this.#fadeOldResults();
    this.spent.scope += tokens;
    this.spent.person += tokens;
    this.spent.total += tokens;
    if (tokens > 0 || item?.role === "tool") this.#isSpentStale = true;
    this.#pending.push(addition);
  }

  /** Queues what has no item of its own, ahead of all that is not committed yet. */
  sendFirst(addition: Pick<Addition, "said" | "outbox">): void {
    this.#pending.unshift(addition);
  }

  /** Commits without holding the turn up. The next commit waits for this one, and fails if it did. */
  commitMeanwhile(marks: Step): void {
    this.#earlier = this.#work.commit(this.#step(this.#pending, marks));
    this.#earlier.catch(() => {});
    this.#pending = [];
  }

  async commit(marks: Step = {}): Promise<void> {
    await this.#earlier;
    if (marks.end || this.#pending.some(({ outbox }) => outbox?.length)) await this.#beforeSending();
    await this.#work.commit(this.#step(this.#pending, marks));
    this.#pending = [];
  }

  /** Commits together with whatever `effect` does in the transaction. If it throws, nothing is stored. */
  async commitWith(effect: (tx: Db) => Promise<Addition>, marks: Step = {}): Promise<void> {
    await this.#earlier;
    let addition: Addition = {};
    await this.#work.commit(async (tx) =>
      this.#step([...this.#pending, (addition = await effect(tx))], marks),
    );
    this.add(addition);
    this.#pending = [];
  }

  /** Whether a crash now would lose a reply that has been paid for. */
  holdsUnstoredReply(): boolean {
    return this.#pending.some(({ item }) => item?.role === "assistant");
  }

  /** Charges now for what no commit has charged yet. */
  async pay(db: Db): Promise<void> {
    const tokens = tokensIn(this.#pending);
    if (tokens === 0) return;
    await charge(db, this.#account, tokens);
    this.#pending = this.#pending.map((addition) => ({ ...addition, tokens: 0 }));
  }

  /**
   * Brings `spent` up to date, which costs a turn's first call nothing. Paying and then reading, in
   * statements of their own, is why no turn ever has more than one call that the others cannot see.
   */
  async recount(db: Db): Promise<void> {
    if (!this.#isSpentStale) return;
    await this.#earlier;
    await this.pay(db);
    this.spent = await readSpent(db, this.#account);
    this.#isSpentStale = false;
  }

  exchanges(): Exchange[] {
    const exchanges: Exchange[] = [];
    for (const item of this.items) {
      if (item.role === "assistant") exchanges.push({ reply: item, results: [] });
      else if (item.role === "tool") exchanges.at(-1)?.results.push(item);
    }
    return exchanges;
  }

  /** A long turn reads many times what a request can hold, and only the database need keep all that. */
  #fadeOldResults(): void {
    let length = 0;
    for (const [index, item] of [...this.items.entries()].reverse()) {
      length += item.text.length;
      if (length > this.#wholeBytes && item.role === "tool" && item.text.length > 2 * FADED_LENGTH)
        this.items[index] = { ...item, text: clip(item.text, FADED_LENGTH) };
    }
  }

  #step(additions: Addition[], marks: Step): Step {
    const label = this.#label;
    const history = additions.flatMap(({ item, said }): Entry[] => {
      if (label !== undefined)
        return [...(item ? [{ item, replayed: false }] : []), ...(said ? [asideOf(label, said)] : [])];
      if (item) return [{ item, replayed: true, said }];
      // Only for search and export: the model has these words already, beside its call.
      return said
        ? [{ item: { role: "assistant", text: said, calls: [], source: "" }, replayed: false, said }]
        : [];
    });
    const outbox = additions.flatMap((addition) => addition.outbox ?? []);
    return { ...marks, history, outbox, tokens: tokensIn(additions), account: this.#account };
  }
}
