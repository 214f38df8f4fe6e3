/** Deciding, from a turn's steps so far, what the chat has been told and what it must still get. */
import type { Item, ToolCall, ToolItem } from "../db/history.ts";
import { argumentsOf, attachesFiles, finalOf } from "./arguments.ts";
import type { Exchange } from "./ledger.ts";
import {
  announcesWork,
  isNarration,
  isSameText,
  isSignOff,
  LONG_PROSE,
  meansSilence,
  shareOfWordsIn,
  thinksAloud,
} from "./prose.ts";
import { afterReasoning } from "./reply/stray-tags.ts";

interface Message {
  text: string;
  final: boolean | undefined;
}

const UNSEEN = "[Nobody saw the text that you wrote beside the call. If it is for the chat, send it.]";
const CIRCLING = "[You are repeating yourself. Answer now with what you have, and say what did not work.]";
/** Beside a call, shorter prose is more often a remark than an answer, and is left for the model to send. */
const SHORT_PROSE = 50;
/** With this share of its words in a later message, prose has been said again in other words. */
const RETOLD = 0.6;

export const needsReading = ({ status }: ToolItem): boolean => status === "result" || status === "error";

function callsWith(status: ToolItem["status"], { reply, results }: Exchange): ToolCall[] {
  return reply.calls.filter(({ id }) =>
    results.some((result) => result.callId === id && result.status === status),
  );
}

function sentIn(exchange: Exchange): Message[] {
  return callsWith("sent", exchange)
    .map(argumentsOf)
    .map((args) => ({ text: typeof args?.text === "string" ? args.text : "", final: finalOf(args) }));
}

/** Whether the last thing that the chat got promises more. */
export function endsOnNote(exchanges: Exchange[]): boolean {
  const last = exchanges.flatMap(sentIn).at(-1);
  return !!last && (last.final === false || (last.final === undefined && isNarration(last.text)));
}

/** What a step meant as its answer, where nothing in it failed and yet that did not go out. */
export function heldBackIn(exchange: Exchange): string | undefined {
  const [failed, ...others] = callsWith("error", exchange);
  if (!failed)
    return exchange.results.some(needsReading) || thinksAloud(exchange.reply.text)
      ? undefined
      : exchange.reply.text;
  const args = argumentsOf(failed);
  const isMessage = failed.name === "send_message" && others.length === 0 && !attachesFiles(args);
  return isMessage && typeof args?.text === "string" ? afterReasoning(args.text) : undefined;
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
  if (isSignOff(prose) || (last.final && (meansSilence(prose) || isNarration(prose)))) return false;
  return shareOfWordsIn(prose, last.text) < 1 || shareOfWordsIn(last.text, prose) < 1;
}

/** Whether a step's prose is an answer that `later` messages did not replace, a remark, or hard to tell. */
function kindOfProse({ reply, results }: Exchange, later: string): "answer" | "remark" | "unclear" {
  const { text, calls } = reply;
  if (!text || calls.length === 0 || isNarration(text) || shareOfWordsIn(text, later) >= RETOLD)
    return "remark";
  const has = (...statuses: ToolItem["status"][]) => results.some(({ status }) => statuses.includes(status));
  const answerFrom = (length: number) => (text.length >= length ? "answer" : "unclear");
  // It may claim what then failed.
  if (has("error")) return answerFrom(Math.max(LONG_PROSE, 2 * later.length));
  // It was written before the model knew the results.
  if (has("result", "awaiting"))
    return announcesWork(text) ? "remark" : answerFrom(Math.max(SHORT_PROSE, 2 * later.length));
  const enough = announcesWork(text) ? LONG_PROSE : SHORT_PROSE;
  const isBesideMessage = has("sent") || results.some(({ repeat }) => repeat);
  return answerFrom(isBesideMessage ? enough : Math.min(enough, later.length));
}

const textOf = (messages: Message[]) => messages.map(({ text }) => `\n${text}`).join("");

/** Whether a turn that has just sent its final message must first tell the model of prose beside it. */
export function mustTellOfProse(exchanges: Exchange[]): boolean {
  const last = exchanges.at(-1)!;
  const isFinal = (exchange: Exchange) => sentIn(exchange).some(({ final }) => final);
  return (
    !last.reply.cut &&
    exchanges.find(isFinal) === last &&
    kindOfProse(last, textOf(sentIn(last))) === "unclear"
  );
}

/** The answers that the model wrote beside its calls and never sent, as one text. */
export function unsentAnswers(exchanges: Exchange[], closingProse: string): string {
  const answers: string[] = [];
  const sent = exchanges.flatMap(sentIn);
  let later = closingProse;
  for (const exchange of exchanges.toReversed()) {
    later += textOf(sentIn(exchange));
    if (kindOfProse(exchange, later) !== "answer") continue;
    if (sent.some(({ text }) => isSameText(text, exchange.reply.text))) continue;
    answers.unshift(exchange.reply.text);
    later += `\n${exchange.reply.text}`;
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
