/** What a command is made of, and the pieces that menus and dialogues share. */
import type { Message } from "@grammyjs/types";
import type { Actor, Permission } from "../../agent/permissions.ts";
import type { Work } from "../../agent/work.ts";
import { json, type Db } from "../../db/database.ts";
import { askQuestion, type Question } from "../../db/dialogues.ts";
import { addJob } from "../../db/jobs.ts";
import type { Button, Outgoing, Parcel, Screen } from "../../db/outbox.ts";
import { readQueues } from "../../db/queues.ts";
import type { Language } from "../../db/schema.ts";
import { languageOf, type Place, type Scope } from "../../db/scopes.ts";
import type { Vault } from "../../db/vault.ts";
import type { Edge } from "../edge.ts";
import { button } from "./buttons.ts";
import { catalogue, common, type Locale } from "./wording.ts";

/** One update, inside the transaction that accepts it. Slow work belongs in a job. */
export interface Visit extends Locale {
  edge: Edge;
  tx: Db;
  scope: Scope;
  place: Place;
  actor: Actor;
  /** A user's id, or the chat's that someone writes as. */
  senderId: number;
  /** The typed command or answer. A press has none. */
  message?: Message;
  /** Whether Skye serves this chat. Only links and commands `forStrangers` run where it does not. */
  allowed: boolean;
  /** Runs after the commit, best effort. */
  afterwards(this: void, effect: () => Promise<unknown>): void;
}

/** Sent as a new message, or after a press put in place of the pressed one. A `toast` only flashes up. */
export type Response = Screen | { toast: string } | void;

export interface Action {
  /** Checked on every use. */
  permission?: Permission;
  /** For an action that a question leads to: whether this is its answer. If not, it is an ordinary message. */
  isAnswer?(this: void, message: Message, question: Question): boolean;
  /** `argument` is the text after the command, the button's argument, or the state of the question answered. */
  run(visit: Visit, argument: string): Promise<Response> | Response;
}

export interface Command extends Action {
  name: string;
  about: Record<Language, string>;
  /** Works only in DMs. */
  dmOnly?: boolean;
  /** Works in the DM of someone who has no access. */
  forStrangers?: boolean;
  /** What its buttons and the answers to its questions run. */
  actions?: Record<string, Action>;
  /** Runs for the deep link `?start=NAME_TOKEN`. Without a response, the visit counts as a plain `/start`. */
  link?(visit: Visit, token: string): Promise<Response>;
  /** Does the slow work that `queueWork` asked for, holding the chat's lock. */
  work?(this: void, edge: Edge, work: Work): Promise<void>;
}

/** Asks the sender something. A message of theirs that `action` takes for the answer goes to it, with `state` as its argument. */
export async function ask(
  visit: Visit,
  command: string,
  action: string,
  state: string | number,
  text: string,
): Promise<Screen> {
  await askQuestion(visit.tx, visit.place, visit.senderId, { command, action, state: String(state) });
  const words = common[visit.language];
  return {
    text: visit.scope.kind === "group" ? `${text}\n\n${words.replyHere}` : text,
    buttons: [[button(words.cancel, "start", "cancel")]],
  };
}

export function confirm(visit: Visit, text: string, yes: Button, no: Button): Screen {
  return { text, buttons: [[yes, { ...no, label: common[visit.language].cancel }]] };
}

/** Jobs that one chat may have waiting. */
export const MAX_BACKLOG = 500;
const PAGE_SIZE = 8;

type Turn = (label: string, page: number) => Button;

/** Where a page lies in a list of `total` items, and the row of buttons that turns it. */
export function pageOf(
  total: number,
  page: string | number,
  turn: Turn,
  size = PAGE_SIZE,
): { page: number; offset: number; size: number; pager: Button[] } {
  const last = Math.max(0, Math.ceil(total / size) - 1);
  const current = Math.min(last, Math.max(0, Number(page) || 0));
  const pager = [
    ...(current > 0 ? [turn("‹", current - 1)] : []),
    ...(current < last ? [turn("›", current + 1)] : []),
  ];
  return { page: current, offset: current * size, size, pager };
}

/** One page of a list that is all at hand. */
export function paginate<T>(
  all: T[],
  page: string | number,
  turn: Turn,
  size = PAGE_SIZE,
): { items: T[]; page: number; pager: Button[] } {
  const found = pageOf(all.length, page, turn, size);
  return { ...found, items: all.slice(found.offset, found.offset + size) };
}

const omissions = catalogue({
  en: (count: number) => `Not shown here: ${count} more.`,
  ru: (count) => `Здесь не показано ещё: ${count}.`,
});

/** A list's text, with a word on the `count` items that it has no room for, if any. */
export function withOmitted(text: string, count: number, language: Language): string {
  return count > 0 ? `${text}\n\n${omissions[language](count)}`.trimStart() : text;
}

/** Buttons in rows of at most `width`. */
export function inRows(buttons: Button[], width: number): Button[][] {
  return Array.from({ length: Math.ceil(buttons.length / width) }, (_, row) =>
    buttons.slice(row * width, (row + 1) * width),
  );
}

export function ticked(label: string, isOn: boolean): string {
  return isOn ? `✓ ${label}` : label;
}

export async function deepLink(
  edge: Pick<Edge, "telegram">,
  command: string,
  token: string,
): Promise<string> {
  return `https://t.me/${(await edge.telegram.me()).username}?start=${command}_${token}`;
}

/** Queues a job for the command's `work`. */
export async function queueWork(visit: Visit, command: string, payload?: unknown): Promise<Response> {
  if ((await readQueues(visit.tx, visit.scope.id)).jobs >= MAX_BACKLOG)
    return { toast: common[visit.language].backlog };
  const { place, senderId, message } = visit;
  await addJob(visit.tx, {
    ...place,
    kind: command,
    origin: "command",
    senderId,
    messageId: message?.message_id,
    payload,
  });
}

export function localeOf(scope: Scope): Locale {
  return { language: languageOf(scope), timezone: scope.timezone };
}

export function screenParcel(screen: Screen | string): Parcel {
  return { kind: "screen", screen: typeof screen === "string" ? { text: screen } : screen };
}

/** For a message that shows a credential, which must not rest in clear even in the outbox. */
export function sealedParcel(vault: Vault, item: Outgoing): Parcel {
  return { kind: "sealed", sealed: vault.seal(json(item)) };
}

/** Ends a command's job with a message. */
export function finishWork(work: Work, screen: Screen | string): Promise<void> {
  return work.commit({ outbox: [screenParcel(screen)], end: { outcome: "done" } });
}
