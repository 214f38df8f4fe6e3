/** Getting a step's reply, and settling whether its prose is for the chat. */
import type { AssistantItem, Item } from "../db/history.ts";
import { endsOnNote, heldBackIn, owesAnswer, saysSomethingNew } from "./answering.ts";
import type { Exchange } from "./ledger.ts";
import { ModelError } from "./model-error.ts";
import {
  explainsSilence,
  isNarration,
  isSignOff,
  LONG_PROSE,
  meansSilence,
  shareOfWordsIn,
} from "./prose.ts";
import { OverQuota } from "./quota.ts";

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
const AFTER_NOTE = "So far the person has had only a note. If an answer is still to come, give it now.";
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
  const isOwed = owesAnswer(exchanges);
  let reply = await ask(items, !!last);
  // The model believes that it has answered, and has nothing to add.
  const heldBack =
    isOwed && last && !hasCalls(reply) && (!reply.text || isSignOff(reply.text)) && heldBackIn(last);
  if (heldBack) return { reply, speech: heldBack };
  if ((isOwed || endsOnNote(exchanges)) && (isEmpty(reply) || isCopyOf(items[0]!, reply))) {
    reply = await ask([...items, reply, { role: "user", text: isOwed ? UNANSWERED : AFTER_NOTE }], !isOwed);
    if (isOwed && isEmpty(reply)) throw new ModelError("empty");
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
  const second = await ask([...items, first, { role: "user", text: UNSEEN }], true).catch(
    (error: unknown) => {
      if (error instanceof ModelError || error instanceof OverQuota) return first;
      throw error;
    },
  );
  if (!isMessage(second) || [first, second].some(({ text }) => explainsSilence(text)))
    return { reply: second, speech: "" };
  // It cannot call the tool, and has not chosen silence. Its second try is mostly an apology.
  const isFuller =
    second.text.length > 2 * first.text.length &&
    (isNarration(first.text) || second.text.length > LONG_PROSE);
  const reply = isFuller ? second : first;
  return { reply, speech: reply.text };
}
