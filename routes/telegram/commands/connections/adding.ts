/** Adding a connection, signing in to it, and listing its tools again. */
import { shorten } from "../../../../agent/text.ts";
import type { Work } from "../../../../agent/work.ts";
import {
  addConnection,
  ownConnections,
  SIGN_IN_MINUTES,
  updateConnection,
} from "../../../../db/connections.ts";
import type { ServerTool } from "../../../../db/connections.ts";
import { enqueue, type Screen } from "../../../../db/outbox.ts";
import type { Language } from "../../../../db/schema.ts";
import { languageOf } from "../../../../db/scopes.ts";
import { openCredentials, sealCredentials } from "../../../../tools/connections/credentials.ts";
import type { Edge } from "../../../edge.ts";
import { answerWords } from "../../answers.ts";
import {
  ask,
  finishWork,
  queueWork,
  screenParcel,
  sealedParcel,
  withOmitted,
  type Response,
  type Visit,
} from "../../command.ts";
import { common } from "../../wording.ts";
import { mayHoldKey, parseForm } from "./form.ts";
import { words } from "./words.ts";

/** A new connection, or a stored one with or without a sign-in's code. `credentials` and `code` are sealed. */
export type Attempt = { name: string; credentials: string } | { id: number; code?: string };

const MAX_CONNECTIONS = 20;
const SHOWN_TOOLS = 40;

export async function add(visit: Visit, text: string): Promise<Response> {
  const { tx, edge, scope, place, message, language } = visit;
  const parsed = parseForm(text);
  const w = words[language];
  const { sendAsOrdinary } = answerWords[language];
  const isRemoved = !!message && mayHoldKey(text);
  if (isRemoved) await enqueue(tx, place, { kind: "delete", messageId: message.message_id });
  if (scope.kind === "group") {
    const removal = isRemoved ? `\n\n${w.removedInGroup} ${sendAsOrdinary}` : "";
    return { text: common[language].dmOnly + removal };
  }
  if (!parsed) {
    const fate =
      message?.document && !isRemoved
        ? w.fileNotRead
        : text && `${isRemoved ? w.removed : w.notRead} ${sendAsOrdinary}`;
    // Asked again, or the corrected line would be an ordinary message.
    return ask(visit, "connections", "add", "", `${fate}\n\n${text ? w.badForm : w.askAddress}`.trim());
  }
  const others = (await ownConnections(tx, scope.id)).filter(({ name }) => name !== parsed.name);
  if (others.length >= MAX_CONNECTIONS) return { text: w.tooMany(MAX_CONNECTIONS) };
  const attempt: Attempt = {
    name: parsed.name,
    credentials: sealCredentials(edge.vault, parsed.credentials),
  };
  return queueWork(visit, "connections", attempt);
}

export function toolList(name: string, tools: ServerTool[], language: Language): Screen {
  const names = tools.slice(0, SHOWN_TOOLS).map((tool) => shorten(tool.name, 64));
  return {
    title: words[language].found(name, tools.length),
    text: withOmitted(names.join(", "), tools.length - SHOWN_TOOLS, language),
  };
}

export async function tryConnection(edge: Edge, work: Work, attempt: Attempt): Promise<void> {
  const { vault } = edge;
  const language = languageOf(work.scope);
  const w = words[language];
  const target =
    "id" in attempt
      ? (await ownConnections(edge.db, work.scope.id)).find(({ id }) => id === attempt.id)
      : attempt;
  if (!target) return finishWork(work, common[language].gone);
  const { name } = target;
  const storedId = "id" in attempt ? attempt.id : undefined;
  const code = "id" in attempt && attempt.code ? vault.open(attempt.code) : undefined;
  const found = await edge.connections.probe(openCredentials(vault, target.credentials), work.signal, code);
  const credentials = sealCredentials(vault, found.credentials);

  await work.commit(async (tx) => {
    const end = { outcome: "done" };
    if ("failure" in found) {
      if (storedId) await updateConnection(tx, storedId, { credentials });
      return { outbox: [screenParcel(`${w.failed(name)} ${w.reasons[found.failure]}`)], end };
    }
    const { host } = new URL(found.credentials.url);
    const id = storedId ?? (await addConnection(tx, work.scope.id, { name, host }));
    if ("tools" in found) {
      await updateConnection(tx, id, { credentials, tools: found.tools });
      return { outbox: [screenParcel(toolList(name, found.tools, language))], end };
    }
    await updateConnection(tx, id, {
      credentials,
      signInState: found.signInUrl.searchParams.get("state") ?? "",
    });
    const text = `${w.signIn(name, SIGN_IN_MINUTES)}\n${found.signInUrl.href}`;
    return { outbox: [sealedParcel(vault, screenParcel(text))], end };
  });
}
