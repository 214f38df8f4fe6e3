import { z } from "zod";
import { listFacts } from "../agent/instructions.ts";
import { untrusted } from "../agent/text.ts";
import { defineTool, ToolError, type ToolSource } from "../agent/tool.ts";
import { addFact, countFacts, deleteFacts, findFact, searchFacts } from "../db/facts.ts";
import { searchHistory } from "../db/history-search.ts";

const MAX_FACTS = 10_000;
const MAX_FACT_LENGTH = 500;
const MAX_RECALLED = 20;
const NARROW = "Use other words to see the rest.";

const factId = z.number().int();
const searchSchema = z.object({ query: z.string().trim().min(1).max(500) });

/** Words that facts on any subject have. */
const FILLER =
  /^(the|and|you|your|are|has|have|was|for|with|their|his|her|user|person|это|его|мой|моя|мне|меня|для|пользовател.*)$/;

/** Whether two facts share a word, going by its first letters. */
function haveCommonSubject(one: string, other: string): boolean {
  const [first, second] = [one, other].map((fact) => {
    const words = fact.toLowerCase().match(/\p{Ideographic}|[\p{L}\p{M}]{3,}/gu) ?? [];
    return new Set(words.filter((word) => !FILLER.test(word)).map((word) => word.slice(0, 3)));
  });
  return !first!.isDisjointFrom(second!);
}

const remember = defineTool({
  name: "remember",
  description:
    "Save one short, lasting fact for future conversations, such as a name, a taste or an allergy, also unasked. In a group, name whom it is about.",
  effect: "database",
  acknowledges: true,
  permission: "editFacts",
  schema: z.object({
    fact: z.string().trim().min(1).max(MAX_FACT_LENGTH),
    replaces: factId.optional().describe("Id of the fact that this corrects"),
  }),
  async run({ fact, replaces }, { db, scope }) {
    // Small models fill in any id, and that must cost neither the new fact nor an old one.
    const old = replaces ? await findFact(db, scope.id, replaces) : undefined;
    const isCorrection = old && haveCommonSubject(old.fact, fact);
    if (isCorrection) await deleteFacts(db, scope.id, old.id);
    const id = await addFact(db, scope.id, fact.replace(/\s+/g, " "));
    if ((await countFacts(db, scope.id)) > MAX_FACTS)
      throw new ToolError("Memory is full. Forget something first.");
    if (!old || isCorrection || old.id === id) return `Saved as [${id}].`;
    const kept = `[${old.id}] is kept, since it seems to be about something else. If it no longer holds, forget it.`;
    return { text: `Saved as [${id}]. ${kept}`, status: "result" };
  },
});

const recall = defineTool({
  name: "recall",
  description: "Search saved facts beyond those shown in <context>.",
  effect: "read",
  schema: searchSchema,
  async run({ query }, { db, scope }) {
    const facts = await searchFacts(db, scope.id, query, MAX_RECALLED + 1);
    if (facts.length === 0) return "No fact matches.";
    const shown = untrusted("memory", listFacts(facts.slice(0, MAX_RECALLED)));
    return facts.length > MAX_RECALLED
      ? `${shown}\nMore facts match than these ${MAX_RECALLED}. ${NARROW}`
      : shown;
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
    const found = await searchHistory(db, scope.id, query);
    if (!found[0]) return "Nothing matches.";
    const lines = found.map(
      ({ at, byPerson, excerpt, isWhole }) =>
        `${at.toISOString().slice(0, 10)} ${byPerson ? "said to you" : "you said"}: ${excerpt}${isWhole ? "" : " [excerpt]"}`,
    );
    const shown = untrusted("history", lines.join("\n\n"));
    const { matches } = found[0];
    return matches > found.length
      ? `${shown}\nThese are ${found.length} of ${matches} matches. ${NARROW}`
      : shown;
  },
});

export const memoryTools: ToolSource = ({ scope }) =>
  scope.memory_on ? [remember, recall, forget, history] : [history];
