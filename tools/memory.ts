import { z } from "zod";
import { listFacts } from "../agent/instructions.ts";
import { untrusted } from "../agent/text.ts";
import { defineTool, ToolError, type ToolSource } from "../agent/tool.ts";
import { addFact, countFacts, deleteFacts, searchFacts } from "../db/facts.ts";
import { searchHistory } from "../db/history-search.ts";

const MAX_FACTS = 10_000;
const MAX_FACT_LENGTH = 500;
const MAX_RECALLED = 20;

const factId = z.number().int();
const searchSchema = z.object({ query: z.string().trim().min(1).max(500) });

const remember = defineTool({
  name: "remember",
  description:
    "Save one short, lasting fact for this chat's future conversations. In a group, name whom it is about.",
  effect: "database",
  acknowledges: true,
  permission: "editFacts",
  schema: z.object({
    fact: z.string().trim().min(1).max(MAX_FACT_LENGTH),
    replaces: factId.optional().describe("Id of the fact that this corrects"),
  }),
  async run({ fact, replaces }, { db, scope }) {
    if (replaces && !(await deleteFacts(db, scope.id, replaces)))
      throw new ToolError(`There is no fact ${replaces}.`);
    const id = await addFact(db, scope.id, fact.replace(/\s+/g, " "));
    if ((await countFacts(db, scope.id)) > MAX_FACTS)
      throw new ToolError("Memory is full. Forget something first.");
    return `Saved as [${id}].`;
  },
});

const recall = defineTool({
  name: "recall",
  description: "Search saved facts beyond those shown in <context>.",
  effect: "read",
  schema: searchSchema,
  async run({ query }, { db, scope }) {
    const facts = await searchFacts(db, scope.id, query, MAX_RECALLED);
    return facts.length > 0 ? untrusted("memory", listFacts(facts)) : "No fact matches.";
  },
});

const forget = defineTool({
  name: "forget",
  description: "Delete a saved fact.",
  effect: "database",
  acknowledges: true,
  permission: "editFacts",
  schema: z.object({ id: factId }),
  async run({ id }, { db, scope }) {
    if (!(await deleteFacts(db, scope.id, id))) throw new ToolError(`There is no fact ${id}.`);
    return "Forgotten.";
  },
});

const history = defineTool({
  name: "search_history",
  description: "Search by keywords all that was said earlier in this chat.",
  effect: "read",
  schema: searchSchema,
  async run({ query }, { db, scope }) {
    const lines = (await searchHistory(db, scope.id, query)).map(
      ({ at, byPerson, excerpt }) =>
        `${at.toISOString().slice(0, 10)} ${byPerson ? "said to you" : "you said"}: ${excerpt}`,
    );
    return lines.length > 0 ? untrusted("history", lines.join("\n\n")) : "Nothing matches.";
  },
});

export const memoryTools: ToolSource = ({ scope }) =>
  scope.memory_on ? [remember, recall, forget, history] : [history];
