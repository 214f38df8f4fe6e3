/** Putting a turn's requests together: its tools, its instructions, and as much history as fits. */
import type { Context, Item, UserItem } from "../db/history.ts";
import type { Assistant } from "./assistant.ts";
import { systemPrompt, volatileNote } from "./instructions.ts";
import { ModelError } from "./model-error.ts";
import type { Ask, Reply } from "./model.ts";
import type { Prompt } from "./request.ts";
import { estimateTokens, untrusted } from "./text.ts";
import type { Tool, ToolContext } from "./tool.ts";
import { fitWindow, tokensOf, toolTokens } from "./window.ts";

export interface Asker {
  tool(name: string): Tool | undefined;
  /** The room that history has in a request. It shrinks when the model's context proves smaller. */
  historyTokens: number;
  /** `own` are the turn's items so far. */
  ask(own: Item[], options: Pick<Ask, "allowEmpty" | "onCall" | "onCutShort">): Promise<Reply>;
}

const MIN_HISTORY_TOKENS = 500;

/** What the scope has, narrowed by its agent and by what started the turn. Neither can add anything. */
async function toolsFor({ tools }: Assistant, context: ToolContext, { agent }: Context): Promise<Tool[]> {
  const offered = await Promise.all(
    tools.map(async (tool) => (typeof tool === "function" ? tool(context) : [tool])),
  );
  const within = (names: string[] | null | undefined, tool: Tool) =>
    names?.includes(tool.grant ?? tool.name) ?? true;
  return offered
    .flat()
    .filter((tool) => tool.name === "send_message" || within(agent?.tools, tool))
    .filter((tool) => tool.effect === "send" || within(context.limits.tools, tool));
}

export async function createAsker(
  assistant: Assistant,
  context: ToolContext,
  stored: Context,
  question: Item,
): Promise<Asker> {
  const { model, vault } = assistant;
  const { scope, place, actor, signal } = context;
  const [tools, note] = await Promise.all([
    toolsFor(assistant, context, stored),
    volatileNote(context, stored.facts, question.text),
  ]);
  const system = systemPrompt(context, tools, stored.agent);
  const shownTools = () => tools.filter((tool) => !tool.isHidden?.());
  const summary: UserItem[] = stored.summary
    ? [{ role: "user", text: untrusted("summary of earlier talk", stored.summary) }]
    : [];
  const before = [
    ...stored.rows.map((row) => row.item),
    { ...question, text: `${question.text}\n\n${note}` },
  ];

  async function promptFor(own: Item[]): Promise<Prompt> {
    const fitted = fitWindow([...before, ...own.slice(1)], asker.historyTokens - tokensOf(summary));
    const pictures = new Map<string, string>();
    for (const path of fitted.pictures) {
      const url = await assistant.loadPicture(scope.id, path);
      if (url) pictures.set(path, url);
    }
    return { system, tools: shownTools(), items: [...summary, ...fitted.items], pictures };
  }

  const fixedTokens = estimateTokens(system + note) + toolTokens(shownTools());
  const asker: Asker = {
    tool: (name) => tools.find((tool) => tool.name === name),
    historyTokens: Math.max(MIN_HISTORY_TOKENS, assistant.contextTokens - fixedTokens),
    async ask(own, options) {
      const prompt = await promptFor(own);
      try {
        return await model({
          prompt,
          model: stored.agent?.model ?? scope.model,
          userKey: vault.sign("user", String(actor.userId ?? scope.chat_id)),
          cacheKey: vault.sign("cache", `${place.scopeId}:${place.topic}`).slice(0, 32),
          signal,
          ...options,
        });
      } catch (error) {
        const overflowed = error instanceof ModelError && error.kind === "overflow";
        if (!overflowed || asker.historyTokens <= MIN_HISTORY_TOKENS) throw error;
        asker.historyTokens = Math.max(
          MIN_HISTORY_TOKENS,
          Math.floor(Math.min(asker.historyTokens, tokensOf(prompt.items)) / 2),
        );
        return asker.ask(own, options);
      }
    },
  };
  return asker;
}
