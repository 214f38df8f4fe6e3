/** Getting a step's reply, and settling whether its prose is for the chat. */
import type { AssistantItem, Item } from "../db/history.ts";
import { needsReading, owesAnswer, saysSomethingNew } from "./answering.ts";
import type { Exchange } from "./ledger.ts";
import { ModelError } from "./model-error.ts";
import { meansSilence, shareOfWordsIn } from "./prose.ts";

export interface NextReply {
  reply: AssistantItem;
  /** What is to be sent for a reply without calls; empty for silence. */
  speech: string;
}

export interface TurnSoFar {
  items: Item[];
  exchanges: Exchange[];
  /** Makes one model call. Unless `allowEmpty`, an empty reply is tried again, and then fails. */
  ask(this: void, items: Item[], allowEmpty: boolean): Promise<AssistantItem>;
}

const UNANSWERED = "Nobody saw an answer to the last message. What is your answer to it?";
const UNSEEN =
  "Nobody saw that. If it is meant for the chat, call send_message; otherwise reply with nothing.";

const hasCalls = (reply: AssistantItem) => reply.calls.length > 0;
const isEmpty = (reply: AssistantItem) => !reply.text && !hasCalls(reply);

/** Small models take a question with markers in it for a document, and write it out again. */
function isCopyOf(question: Item, reply: AssistantItem): boolean {
  if (!reply.marked || hasCalls(reply)) return false;
  return shareOfWordsIn(reply.text, question.text) >= 0.6 && shareOfWordsIn(question.text, reply.text) >= 0.5;
}

/** A person is waiting, so closing prose is their answer. Without one, the model is asked once more. */
export async function replyToPerson({ items, exchanges, ask }: TurnSoFar): Promise<NextReply> {
  const last = exchanges.at(-1);
  let reply = await ask(items, !!last);
  if (owesAnswer(exchanges) && (isEmpty(reply) || isCopyOf(items[0]!, reply))) {
    // A model that answered beside its call has nothing to add.
    if (isEmpty(reply) && last?.reply.text && !last.results.some(needsReading))
      return { reply, speech: last.reply.text };
    reply = await ask([...items, reply, { role: "user", text: UNANSWERED }], false);
    if (isEmpty(reply)) throw new ModelError("empty");
  }
  const speaks = !hasCalls(reply) && saysSomethingNew(reply.text, exchanges);
  return { reply, speech: speaks ? reply.text : "" };
}

/** Closing prose may be the message, or the reason for sending none, so the model is asked which. */
export async function replyInAutomation({ items, exchanges, ask }: TurnSoFar): Promise<NextReply> {
  const isMessage = (reply: AssistantItem) =>
    !hasCalls(reply) && !meansSilence(reply.text) && saysSomethingNew(reply.text, exchanges);
  const first = await ask(items, true);
  if (!isMessage(first)) return { reply: first, speech: "" };
  if (first.cut) return { reply: first, speech: first.text };
  const second = await ask([...items, first, { role: "user", text: UNSEEN }], true);
  if (!isMessage(second)) return { reply: second, speech: "" };
  // It cannot call the tool, and has not chosen silence. A shorter second try is only an apology.
  const reply = second.text.length > first.text.length ? second : first;
  return { reply, speech: reply.text };
}
