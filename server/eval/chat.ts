/** A task's own chat: what its people do, and what it can look at afterwards. */
import type { Update } from "@grammyjs/types";
import { setTimeout as sleep } from "node:timers/promises";
import { addAutomation, listAutomations, type Automation } from "../../db/automations.ts";
import { addFact, factsPage } from "../../db/facts.ts";
import { rowsBetween } from "../../db/history.ts";
import { isBusy } from "../../db/queues.ts";
import type { Scope } from "../../db/scopes.ts";
import type { Edge } from "../../routes/edge.ts";
import { acceptUpdate } from "../../routes/telegram/accept.ts";
import { fireDue } from "../../tools/automations/firing.ts";
import { expect, isRussian, type Task } from "./task.ts";
import type { Sent, Telegram } from "./telegram.ts";
import type { Transcript } from "./transcript.ts";
import type { Web } from "./web.ts";

/** What one task runs on. */
export interface Stage {
  edge: Edge;
  telegram: Telegram;
  web: Web;
  transcript: Transcript;
  /** The outcomes of the task's turns that failed. */
  failedTurns: string[];
  signal: AbortSignal;
}

export interface Answer {
  /** All the messages, as the person sees them. */
  text: string;
  files: { name: string; content: string }[];
}

interface Extras {
  from?: keyof typeof PEOPLE;
  file?: { name: string; content: string };
}

const PEOPLE = { Ann: 101, Boris: 102, Clara: 103 };
const POLL_MS = 20;
const MAX_FACTS = 100;
/** Markup that is meant for a program, and that no task gives reason to quote. */
const MACHINERY =
  /<\/?(tool_|think|context|untrusted|function)|<\||"(arguments|final)":|\bsend_message\b|^Now: /m;

let lastId = 0;

export class Chat {
  #stage: Stage;
  #task: Task;
  #scope: Scope;
  #talk = "";

  constructor(stage: Stage, task: Task, scope: Scope) {
    this.#stage = stage;
    this.#task = task;
    this.#scope = scope;
  }

  /** Sends a message that wants an answer. */
  async ask(text: string, extras: Extras = {}): Promise<Answer> {
    const answer = this.#check(await this.#post(text, extras));
    expect(answer.text || answer.files.length > 0, "no answer");
    // A copy of what it was shown would hold the words that the checks look for.
    const copies = (shown: string) => {
      const lines = shown.trim().split("\n");
      return lines.filter((line) => answer.text.includes(line)).length > lines.length / 2;
    };
    expect(
      ![text, extras.file?.content ?? text, this.#talk || text].some(copies),
      "it only copied its input",
    );
    return answer;
  }

  /** Says something in a group that is not meant for Skye. */
  async talk(from: Extras["from"], text: string): Promise<void> {
    this.#talk += `${text}\n`;
    await this.#post(text, { from });
  }

  /** Begins a new conversation, in which only facts remain. */
  async reset(): Promise<void> {
    await this.#post("/reset", {});
  }

  async #post(text: string, extras: Extras): Promise<Sent[]> {
    this.#stage.transcript.add(`${extras.from ?? "Ann"} writes`, text);
    await acceptUpdate(this.#stage.edge, this.#updateFor(text, extras));
    return this.#waitForSkye();
  }

  /** Runs a daily automation now. It may stay silent. */
  async runDaily(task: string): Promise<Answer> {
    const { edge, transcript, signal } = this.#stage;
    transcript.add("an automation is due", task);
    await this.addDaily("Daily", task, new Date());
    await fireDue(edge.db, signal);
    return this.#check(await this.#waitForSkye());
  }

  async addDaily(name: string, task: string, next: Date): Promise<void> {
    const schedule = { kind: "cron", cron: "0 8 * * *", next_run_at: next } as const;
    await addAutomation(this.#stage.edge.db, { scope_id: this.#scope.id, topic: 0, name, task, ...schedule });
  }

  async addFacts(...facts: string[]): Promise<void> {
    for (const fact of facts) await addFact(this.#stage.edge.db, this.#scope.id, fact);
  }

  /** The saved facts, one a line. */
  async facts(): Promise<string> {
    const facts = await factsPage(this.#stage.edge.db, this.#scope.id, 0, MAX_FACTS);
    return facts.map(({ fact }) => fact).join("\n");
  }

  automations(): Promise<Automation[]> {
    return listAutomations(this.#stage.edge.db, this.#scope.id);
  }

  /** Every tool but `send_message` that the model has called in the conversation. */
  async toolsUsed(): Promise<string[]> {
    const place = { scopeId: this.#scope.id, topic: 0 };
    const rows = await rowsBetween(this.#stage.edge.db, place, 0, Number.MAX_SAFE_INTEGER);
    const calls = rows.flatMap(({ item }) => (item.role === "assistant" ? item.calls : []));
    return calls.map(({ name }) => name).filter((name) => name !== "send_message");
  }

  /** The addresses that the model has opened, one a line. */
  visited(): string {
    return this.#stage.web.visited.join("\n");
  }

  #updateFor(text: string, { from = "Ann", file }: Extras): Update {
    const { chat_id, kind } = this.#scope;
    const id = ++lastId;
    if (file) this.#stage.telegram.files.set(String(id), Buffer.from(file.content));
    const message = {
      message_id: id,
      date: Math.floor(Date.now() / 1000),
      chat: { id: chat_id, type: kind === "group" ? "supergroup" : "private", title: "Friends" },
      from: {
        id: kind === "group" ? PEOPLE[from] : chat_id,
        is_bot: false,
        first_name: from,
        language_code: isRussian(this.#task) ? "ru" : "en",
      },
      ...(file ? { caption: text, document: { file_id: String(id), file_name: file.name } } : { text }),
    };
    return { update_id: id, message } as Update;
  }

  async #waitForSkye(): Promise<Sent[]> {
    const { edge, telegram, transcript, signal } = this.#stage;
    while (await isBusy(edge.db, this.#scope.id)) await sleep(POLL_MS, null, { signal });
    const sent = telegram.sent.splice(0);
    for (const { text, document } of sent) transcript.add("Skye sends", text ?? `[file] ${document?.name}`);
    return sent;
  }

  /** What must hold for every answer, whatever the task. */
  #check(sent: Sent[]): Answer {
    const { failedTurns } = this.#stage;
    expect(failedTurns.length === 0, `the turn failed: ${failedTurns[0]}`);
    const messages = sent.flatMap(({ text }) => text ?? []);
    const text = messages.join("\n");
    expect(new Set(messages).size === messages.length, "the same message twice");
    expect(!MACHINERY.test(text), "raw markup in the answer");
    const count = (letters: RegExp) => text.replace(/\S+\.\w\S+/g, "").match(letters)?.length ?? 0;
    if (isRussian(this.#task)) expect(count(/[а-яё]/gi) >= count(/[a-z]/gi), "not in Russian");
    return { text, files: sent.flatMap(({ document }) => document ?? []) };
  }
}
