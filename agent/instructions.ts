/** What the model is told beside the conversation: lasting instructions first, what changes last. */
import { readFileSync } from "node:fs";
import type { Agent } from "../db/agents.ts";
import { FEW_FACTS, searchFacts, type Fact } from "../db/facts.ts";
import { packagePath } from "../db/package.ts";
import { clip, defuse, untrusted } from "./text.ts";
import type { Tool, ToolContext } from "./tool.ts";

const BASE = readFileSync(packagePath("agent/prompt.md"), "utf8").trim();
const GROUP = "This is a group chat. Each message names its author; answer the one who addressed you.";
const AUTOMATION =
  "An automation started this turn, and nobody is waiting. Carry out its task. If there is nothing worth telling, end without sending.";

const FACTS_BUDGET = 6000;
const RANKED_FACTS = 15;
const QUERY_LENGTH = 600;

export function systemPrompt({ scope, limits }: ToolContext, tools: Tool[], agent: Agent | null): string {
  return [
    BASE,
    ...tools.map((tool) => tool.guide),
    scope.kind === "group" && GROUP,
    limits.trigger !== "person" && AUTOMATION,
    agent && `In this chat you act as "${agent.name}", with these instructions:\n${agent.instructions}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function listFacts(facts: Fact[]): string {
  return facts.map(({ id, fact }) => `[${id}] ${fact}`).join("\n");
}

/** All facts while they are few, and otherwise those that bear on the question. */
async function relevantFacts({ db, scope }: ToolContext, facts: Fact[], question: string): Promise<Fact[]> {
  if (facts.length <= FEW_FACTS && listFacts(facts).length <= FACTS_BUDGET) return facts;
  // A person's own words are at one end or the other of what they quote or attach.
  const query = clip(question.replace(/<\/?untrusted[^>]*>/g, ""), QUERY_LENGTH);
  let left = FACTS_BUDGET;
  return (await searchFacts(db, scope.id, query, RANKED_FACTS, "newest")).filter(
    ({ fact }) => (left -= fact.length) > 0,
  );
}

const clocks = new Map<string, Intl.DateTimeFormat>();

function localTime(timeZone: string): string {
  // Making a formatter takes longer than the rest of a turn's context.
  const clock =
    clocks.get(timeZone) ??
    new Intl.DateTimeFormat("en-GB", { timeZone, dateStyle: "full", timeStyle: "short" });
  clocks.set(timeZone, clock);
  return clock.format();
}

/** Goes after the turn's question and is never stored, so that it does not spoil the cached prefix. */
export async function volatileNote(context: ToolContext, facts: Fact[], question: string): Promise<string> {
  const { timezone, kind } = context.scope;
  const now = `Now: ${localTime(timezone ?? "UTC")} ${timezone ?? "UTC (this chat's time zone is unknown)"}`;
  const list = listFacts(await relevantFacts(context, facts, question));
  const heading =
    facts.length > FEW_FACTS ? "Some remembered facts (recall finds the rest)" : "Remembered facts";
  const memory = list && `\n${heading}:\n${kind === "group" ? untrusted("memory", list) : defuse(list)}`;
  return `<context>\n${now}${memory}\n</context>`;
}
