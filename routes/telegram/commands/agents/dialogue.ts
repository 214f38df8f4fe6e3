/** The questions that create an agent or change one of its texts. */
import { shorten } from "../../../../agent/text.ts";
import { payloadOf, type Work } from "../../../../agent/work.ts";
import { addAgent, findAgent, listAgents, updateAgent } from "../../../../db/agents.ts";
import type { Db } from "../../../../db/database.ts";
import { askQuestion, dropQuestion } from "../../../../db/dialogues.ts";
import type { Screen } from "../../../../db/outbox.ts";
import type { Language } from "../../../../db/schema.ts";
import { updateScope, type Scope } from "../../../../db/scopes.ts";
import { maskSecrets } from "../../../../db/vault.ts";
import { decodeText } from "../../../../tools/text.ts";
import type { Edge } from "../../../edge.ts";
import { maybeSplit } from "../../addressing.ts";
import { answerWords, excerpt } from "../../answers.ts";
import { ask, queueWork, screenParcel, type Action, type Response, type Visit } from "../../command.ts";
import { withUpload } from "../../downloads.ts";
import { common } from "../../wording.ts";
import { isAgentAnswer, LIMITS, QUESTIONS, type Field, type State } from "./answers.ts";
import { agentScreen, key, MAX_AGENTS, onAgent, show } from "./screens.ts";
import { words } from "./words.ts";

interface Upload {
  state: State;
  fileId: string;
  language: Language;
}

/** Four bytes a character at most. */
const MAX_FILE_BYTES = 4 * LIMITS.instructions;

function askFor(visit: Visit, state: State, complaint = ""): Promise<Screen> {
  const question = words[visit.language][QUESTIONS[state.field]];
  return ask(visit, "agents", "answer", JSON.stringify(state), `${complaint} ${question}`.trim());
}

/** Stores the last answer. A new agent becomes the active one. */
async function save(tx: Db, scope: Scope, { id, field, name = "", description = "" }: State, text: string) {
  if (id) {
    const agent = await findAgent(tx, scope.id, id);
    return (
      agent && { agent: await updateAgent(tx, agent, { [field]: text }), isActive: id === scope.agent_id }
    );
  }
  const agent = await addAgent(tx, scope.id, {
    name,
    description,
    instructions: text,
    model: null,
    tools: null,
  });
  await updateScope(tx, scope.id, { agent_id: agent.id });
  return { agent, isActive: true };
}

async function answer(visit: Visit, argument: string): Promise<Response> {
  const state = JSON.parse(argument) as State;
  const { field } = state;
  const { tx, scope, language, message } = visit;
  const w = words[language];
  if (field === "instructions" && message?.document) {
    if ((message.document.file_size ?? 0) > MAX_FILE_BYTES)
      return askFor(visit, state, w.tooLong(LIMITS[field]));
    return queueWork(visit, "agents", { state, fileId: message.document.file_id, language } satisfies Upload);
  }
  if (!message?.text?.trim()) return askFor(visit, state, w.needText);
  const before = state.appends && state.id ? await findAgent(tx, scope.id, state.id) : undefined;
  const typed = maskSecrets(message.text.trim());
  const text =
    field === "instructions" ? (before ? `${before.instructions}\n` : "") + typed : shorten(typed, Infinity);
  if (text.length > LIMITS[field])
    return askFor(visit, { ...state, appends: false }, w.tooLong(LIMITS[field]));
  if (!state.id && field !== "instructions") {
    return askFor(visit, {
      ...state,
      [field]: text,
      field: field === "name" ? "description" : "instructions",
    });
  }
  const saved = await save(tx, scope, state, text);
  if (!saved) return { toast: common[language].gone };
  if (!maybeSplit(message)) return agentScreen(saved.agent, language, saved.isActive);
  await askFor(visit, { id: saved.agent.id, field, appends: true, pastedAt: message.date });
  return { text: w.askMore, buttons: [[key(w.done, "done", saved.agent.id)]] };
}

/** Any words could be an answer, so the reply says what was taken for one. */
async function answerAndShow(visit: Visit, argument: string): Promise<Response> {
  const response = await answer(visit, argument);
  const { message, language } = visit;
  if (!response || "toast" in response || !message?.text) return response;
  const { field } = JSON.parse(argument) as State;
  const took = words[language].took[field](excerpt(message.text));
  return { ...response, text: `${took} ${answerWords[language].sendAsOrdinary}\n\n${response.text}` };
}

/** Reads instructions that came as a file. */
export async function readUpload(edge: Edge, work: Work): Promise<void> {
  const { state, fileId, language } = payloadOf<Upload>(work.job);
  const w = words[language];
  const decoded = await withUpload(edge, work, fileId, (bytes) => decodeText(bytes).catch(() => ""));
  const text = maskSecrets((decoded ?? "").replaceAll("\r\n", "\n").trim());
  const isText = text !== "" && !/[^\P{Cc}\s]/u.test(text);
  const complaint = !isText
    ? w.notText
    : text.length > LIMITS.instructions
      ? w.tooLong(LIMITS.instructions)
      : "";
  await work.commit(async (tx) => {
    const question = { command: "agents", action: "answer", state: JSON.stringify(state) };
    if (complaint) await askQuestion(tx, work.place, work.job.sender_id!, question);
    const saved = complaint ? undefined : await save(tx, work.scope, state, text);
    const screen = saved
      ? agentScreen(saved.agent, language, saved.isActive)
      : complaint || common[language].gone;
    return { outbox: [screenParcel(screen)], end: { outcome: "done" } };
  });
}

export async function isFull({ tx, scope, language }: Visit): Promise<Response> {
  if ((await listAgents(tx, scope.id)).length >= MAX_AGENTS)
    return { toast: words[language].tooMany(MAX_AGENTS) };
}

export const dialogueActions: Record<string, Action> = {
  create: {
    permission: "configure",
    run: async (visit) => (await isFull(visit)) ?? askFor(visit, { field: "name" }),
  },
  edit: onAgent((visit, { id }, field) => askFor(visit, { id, field: field as Field })),
  answer: { permission: "configure", isAnswer: isAgentAnswer, run: answerAndShow },
  done: onAgent(async (visit, agent) => {
    await dropQuestion(visit.tx, visit.scope.id, visit.senderId);
    return show(visit, agent);
  }),
};
