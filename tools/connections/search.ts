/** With many tools, the model gets only those that it has searched for. */
import { z } from "zod";
import { shorten, untrusted } from "../../agent/text.ts";
import { defineTool, type Tool } from "../../agent/tool.ts";
import { awaitOwnRound } from "../../lib/bulk-work.ts";

const MAX_SHOWN_TOOLS = 24;
const MAX_SHOWN_BYTES = 16_000;
const FOUND_AT_ONCE = 6;
const TOOLS_AT_ONCE = 100;

const wordsOf = (text: string) =>
  text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];
const stemOf = (word: string) => word.replace(/(?<=\p{L}{3})(ing|ies|es|ed|s|e|y)$/u, "");
const stemsOf = (text: string) => new Set(wordsOf(text).map(stemOf));

/** Rare words count most, and a word in the name counts double. */
async function rank(tools: Tool[], query: string, scopeId: number): Promise<Tool[]> {
  const wanted = [...stemsOf(query)];
  const wantedAmong = (stems: Set<string>) => wanted.filter((stem) => stems.has(stem));
  const scored: { tool: Tool; name: string[]; about: string[]; score: number }[] = [];
  for (const [index, tool] of tools.entries()) {
    // There can be thousands, and other chats must not wait for them all.
    if (index % TOOLS_AT_ONCE === 0) await awaitOwnRound(scopeId);
    const name = wantedAmong(stemsOf(tool.name));
    const about = wantedAmong(stemsOf(tool.description));
    if (name.length + about.length > 0) scored.push({ tool, name, about, score: 0 });
  }
  for (const stem of wanted) {
    const hits = scored.filter(({ name, about }) => name.includes(stem) || about.includes(stem));
    for (const hit of hits)
      hit.score += Math.log(1 + tools.length / hits.length) * (hit.name.includes(stem) ? 2 : 1);
  }
  return scored.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
}

/** Returns few tools as they are, and many hidden behind a search tool, for one turn. */
export function searchable(tools: Tool[], serverNames: string[]): Tool[] {
  const bytes = () =>
    JSON.stringify(tools.map(({ description, parameters }) => [description, parameters])).length;
  if (tools.length <= MAX_SHOWN_TOOLS && bytes() <= MAX_SHOWN_BYTES) return tools;
  let shown: Tool[] = [];
  const search = defineTool({
    name: "search_tools",
    description: `Find tools of the connected apps (${serverNames.join(", ")}) by English keywords. Those found become callable.`,
    effect: "read",
    grant: "connections",
    schema: z.object({ query: z.string().min(1).max(300) }),
    async run({ query }, { scope }) {
      const matches = await rank(tools, query, scope.id);
      const found = matches.slice(0, FOUND_AT_ONCE);
      const more = matches.length - found.length;
      shown = [...new Set([...found, ...shown])].slice(0, MAX_SHOWN_TOOLS);
      const lines = found.map(({ name, description }) => `${name}: ${shorten(description, 120)}`);
      return found.length > 0
        ? untrusted("connection", lines.join("\n")) +
            (more > 0 ? `\n[${more} more match. Use other words for those.]` : "")
        : "No tool matches. Try other words.";
    },
  });
  return [search, ...tools.map((tool) => ({ ...tool, isHidden: () => !shown.includes(tool) }))];
}
