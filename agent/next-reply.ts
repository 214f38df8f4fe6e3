/** Getting a step's reply, and settling whether its prose is for the chat. */
import type { AssistantItem, Item } from "../db/history.ts";
import { annotate, needsReading, owesAnswer, saysSomethingNew } from "./answering.ts";
import type { Exchange } from "./ledger.ts";
import { meansSilence } from "./prose.ts";

export interface NextReply {
  reply: AssistantItem;
  /** What is to be sent for a reply without calls; empty for silence. */
  speech: string;
}

export interface TurnSoFar {
  items: Item[];
  exchanges: Exchange[];
  /** The model is repeating itself. */
  isCircling: boolean;
  /** Makes one model call. Unless `allowEmpty`, an empty reply is a failure. */
  ask(this: void, items: Item[], allowEmpty: boolean): Promise<AssistantItem>;
}

const CIRCLING =
  "[You are repeating yourself. Make no more calls: answer with what you have, and say what did not work.]";
const UNANSWERED = "[The person is still waiting for your answer.]";
const UNSEEN =
  "Nobody saw that. If it is meant for the chat, call send_message; otherwise reply with nothing.";

const hasCalls = (reply: AssistantItem) => reply.calls.length > 0;

/** A person is waiting, so closing prose is their answer. */
export async function replyToPerson({ items, exchanges, isCircling, ask }: TurnSoFar): Promise<NextReply> {
  const last = exchanges.at(-1);
  let reply = await ask(annotate(items, isCircling ? CIRCLING : undefined), !!last);
  if (last && !hasCalls(reply) && !reply.text && owesAnswer(exchanges)) {
    // A model that answered beside its call has nothing to add.
    if (last.reply.text && !last.results.some(needsReading)) return { reply, speech: last.reply.text };
    reply = await ask(annotate(items, UNANSWERED), false);
  }
  const speaks = !hasCalls(reply) && saysSomethingNew(reply.text, exchanges);
  return { reply, speech: speaks ? reply.text : "" };
}

/** Closing prose may be the message, or the reason for sending none, so the model is asked which. */
export async function replyInAutomation({
  items,
  exchanges,
  isCircling,
  ask,
}: TurnSoFar): Promise<NextReply> {
  const isMessage = (reply: AssistantItem) =>
    !hasCalls(reply) && !meansSilence(reply.text) && saysSomethingNew(reply.text, exchanges);
  const shown = annotate(items, isCircling ? CIRCLING : undefined);
  const first = await ask(shown, true);
  if (!isMessage(first)) return { reply: first, speech: "" };
  if (first.cut) return { reply: first, speech: first.text };
  const second = await ask([...shown, first, { role: "user", text: UNSEEN }], true);
  if (!isMessage(second)) return { reply: second, speech: "" };
  // It cannot call the tool, and has not chosen silence. A shorter second try is only an apology.
  const reply = second.text.length > first.text.length ? second : first;
  return { reply, speech: reply.text };
}
