/** Deciding, from a turn's steps so far, what the chat has been told and what it must still get. */
import type { Item, ToolItem } from "../db/history.ts";
import { argumentsOf, finalOf } from "./arguments.ts";
import type { Exchange } from "./ledger.ts";
import { isNarration, isSameText, isSignOff, LONG_PROSE, meansSilence, shareOfWordsIn } from "./prose.ts";

interface Message {
  text: string;
  /** It promises more, by its `final` or by its wording. */
  isNote: boolean;
}

const UNSEEN = "[Nobody saw the text that you wrote beside the call. If it is for the chat, send it.]";
const CIRCLING = "[You are repeating yourself. Answer now with what you have, and say what did not work.]";
/** Beside a call, prose shorter than this is a remark, such as "Found it." */
const SHORT_PROSE = 25;
/** With this share of its words in a later message, prose has been said again in other words. */
const RETOLD = 0.6;

export const needsReading = ({ status }: ToolItem): boolean => status === "result" || status === "error";

function sentIn({ reply, results }: Exchange): Message[] {
  return reply.calls
    .filter(({ id }) => results.some(({ callId, status }) => callId === id && status === "sent"))
    .map((call) => {
      const args = argumentsOf(call);
      const text = typeof args?.text === "string" ? args.text : "";
      return { text, isNote: finalOf(args) === false || isNarration(text) };
    });
}

/** Whether nothing has been sent since the question, or since the last result worth reading. */
export function owesAnswer(exchanges: Exchange[]): boolean {
  for (const { results } of exchanges.toReversed()) {
    if (results.some(needsReading)) return true;
    if (results.some(({ status }) => status === "sent")) return false;
  }
  return true;
}

/** Whether the prose that closes a turn holds anything that the chat has not had. */
export function saysSomethingNew(prose: string, exchanges: Exchange[]): boolean {
  const sent = exchanges.flatMap(sentIn);
  if (!prose || sent.some(({ text }) => isSameText(text, prose))) return false;
  if (owesAnswer(exchanges)) return true;
  const last = sent.at(-1)!;
  if (isSignOff(prose)) return false;
  return last.isNote || !(meansSilence(prose) || shareOfWordsIn(prose, last.text) === 1);
}

/** How long prose beside a step's calls must be, to be an answer that `later` messages did not replace. */
function lengthOfAnAnswer({ results }: Exchange, later: string): number {
  // It may claim what then failed.
  if (results.some(({ status }) => status === "error")) return Math.max(LONG_PROSE, 2 * later.length);
  // It was written before the model knew the results.
  if (results.some(({ status }) => status === "result" || status === "awaiting"))
    return Math.max(SHORT_PROSE, 2 * later.length);
  if (results.some(({ status }) => status === "sent")) return SHORT_PROSE;
  return Math.min(LONG_PROSE, later.length);
}

/** The answers that the model wrote beside its calls and never sent, as one text. */
export function unsentAnswers(exchanges: Exchange[], closingProse: string): string {
  const answers: string[] = [];
  let later = closingProse;
  for (const exchange of exchanges.toReversed()) {
    const { text, calls } = exchange.reply;
    later += sentIn(exchange)
      .map((message) => `\n${message.text}`)
      .join("");
    if (!text || calls.length === 0 || isNarration(text)) continue;
    if (text.length < lengthOfAnAnswer(exchange, later) || shareOfWordsIn(text, later) >= RETOLD) continue;
    answers.unshift(text);
    later += `\n${text}`;
  }
  return answers.join("\n\n");
}

/** A turn's items as the model is shown them: it is told of its unseen prose, and warned if it goes in circles. */
export function annotate(items: Item[], isCircling: boolean): Item[] {
  let prose = "";
  return items.map((item, index) => {
    if (item.role === "assistant") prose = item.text;
    if (item.role !== "tool" || items[index + 1]?.role === "tool") return item;
    const notes = [prose && UNSEEN, isCircling && index === items.length - 1 && CIRCLING].filter(Boolean);
    return { ...item, text: [item.text, ...notes].join("\n\n") };
  });
}
