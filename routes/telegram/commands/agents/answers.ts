/** What the questions about an agent ask for, and which messages answer them. */
import type { Message } from "@grammyjs/types";
import type { Agent } from "../../../../db/agents.ts";
import type { Question } from "../../../../db/dialogues.ts";
import { repliedTo } from "../../addressing.ts";
import { asksSomething, standsAlone, wordsIn } from "../../answers.ts";
import { words } from "./words.ts";

export type Field = "name" | "description" | "instructions";

/** The field being asked for, with the answers so far or the id of the agent being changed. */
export interface State extends Partial<Pick<Agent, "id" | "name" | "description">> {
  field: Field;
  /** The answer continues a paste that Telegram split. */
  appends?: boolean;
  /** Telegram's date of the paste's last part. */
  pastedAt?: number;
}

export const LIMITS: Record<Field, number> = { name: 48, description: 200, instructions: 20_000 };
export const QUESTIONS = {
  name: "askName",
  description: "askDescription",
  instructions: "askInstructions",
} as const;

/** Beyond this, a text is no longer an attempt that came out too long. */
const MAX_WORDS: Record<Field, number> = { name: 6, description: 60, instructions: Infinity };
const PASTE_GAP_SECONDS = 10;

function repliesToQuestion(message: Message, { field, appends }: State): boolean {
  const replied = repliedTo(message)?.text ?? "";
  return Object.values(words).some((w) => replied.includes(appends ? w.askMore : w[QUESTIONS[field]]));
}

function isInstructionsFile(message: Message): boolean {
  const { document, caption, animation, media_group_id } = message;
  if (!document || animation || media_group_id) return false;
  return !caption || (/\.(txt|md)$/i.test(document.file_name ?? "") && /instruct|инструкц/i.test(caption));
}

/** A word or two, or a title such as “Lord of the Rings”. Anything longer reads as a sentence. */
function looksLikeName(text: string): boolean {
  const parts = wordsIn(text);
  if (parts.length <= 2) return true;
  return /^\p{Lu}/u.test(parts.at(-1)!) && !parts.some((part) => /^\p{Ll}{4}/u.test(part));
}

/** Instructions and descriptions may end in a question, after a sentence or a colon that leads up to it. */
function isOwnQuestion(message: Message, field: Field): boolean {
  return asksSomething(message) && (field === "name" || !/[.!:;—]\s/.test(message.text ?? ""));
}

export function isAgentAnswer(message: Message, question: Question): boolean {
  const state = JSON.parse(question.state) as State;
  const { field, pastedAt = 0 } = state;
  const { text } = message;
  if (!standsAlone(message)) return false;
  if (text && message.date - pastedAt <= PASTE_GAP_SECONDS) return true;
  // Any words could be an answer, so once the talk has moved on only a reply says that they are.
  const isReply = repliesToQuestion(message, state);
  if (question.passed && !isReply) return false;
  // In a group all that is said to Skye is a reply, so only in a DM does replying settle it.
  if (isOwnQuestion(message, field) && !(isReply && message.chat.type === "private")) return false;
  if (!text) return field === "instructions" && isInstructionsFile(message);
  return isReply || (wordsIn(text).length <= MAX_WORDS[field] && (field !== "name" || looksLikeName(text)));
}
