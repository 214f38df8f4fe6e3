/** Putting a turn's requests together: its tools, its instructions, and as much history as fits. */
import { alertOwners } from "../db/alerts.ts";
import type { Context, Item, UserItem } from "../db/history.ts";
import { awaitOwnRound } from "../lib/bulk-work.ts";
import type { Assistant } from "./assistant.ts";
import { Budget } from "./budget.ts";
import { systemPrompt, volatileNote } from "./instructions.ts";
import { ModelError } from "./model-error.ts";
import type { Ask, Reply } from "./model.ts";
import type { Prompt } from "./request.ts";
import { clip, estimateTokens, untrusted } from "./text.ts";
import type { Tool, ToolContext } from "./tool.ts";
import { fitWindow, promptTokens, tokensOf } from "./window.ts";

export interface Asker {
  tool(name: string): Tool | undefined;
  budget: Budget;
  /** `own` are the turn's items so far. */
  ask(own: Item[], options: AskOptions): Promise<Reply>;
}

export interface AskOptions extends Pick<Ask, "allowEmpty" | "onCall" | "onCutShort" | "signal"> {
  /** Throws to keep a request from being made. */
  beforeRequest(this: void): Promise<void>;
  /** Offers no tool but `send_message`, so that the model has to answer. */
  mustAnswer?: boolean;
}

/** Fitting and encoding more than this takes milliseconds. */
const LONG_TOKENS = 30_000;
const BARE = "Pictures and your other tools do not fit this model's context. Say so if you need them.";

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
  const { scope, place, actor } = context;
  const [tools, note] = await Promise.all([
    toolsFor(assistant, context, stored),
    volatileNote(context, stored.facts, question.text),
  ]);
  const modelName = stored.agent?.model ?? scope.model;
  const earlier = stored.rows.map((row) => row.item);

  /** What a request holds before its history. */
  function frame({ isBare = false, mustAnswer = false } = {}): Prompt {
    const kept = isBare || mustAnswer ? tools.filter(({ name }) => name === "send_message") : tools;
    const system = systemPrompt(context, kept, stored.agent) + (isBare ? `\n\n${BARE}` : "");
    return { system, tools: kept.filter((tool) => !tool.isHidden?.()), items: [] };
  }

  function promptFor(current: Item[], mustAnswer?: boolean): { prompt: Prompt; picturePaths: string[] } {
    const { historyTokens, isBare } = budget;
    const summary: UserItem[] = stored.summary
      ? [{ role: "user", text: untrusted("summary of earlier talk", clip(stored.summary, historyTokens)) }]
      : [];
    const fitted = fitWindow(earlier, current, historyTokens - tokensOf(summary));
    return {
      prompt: { ...frame({ isBare, mustAnswer }), items: [...summary, ...fitted.items] },
      picturePaths: isBare ? [] : fitted.pictures,
    };
  }

  const fixedTokens = promptTokens(frame()) + estimateTokens(note);
  const budget = new Budget(assistant.contextTokens, fixedTokens);

  return {
    tool: (name) => tools.find((tool) => tool.name === name),
    budget,
    async ask(own, { mustAnswer, beforeRequest, ...options }) {
      const current = [{ ...question, text: `${question.text}\n\n${note}` }, ...own.slice(1)];
      const neededTokens =
        fixedTokens + tokensOf([...earlier, ...current]) + estimateTokens(stored.summary ?? "");
      const contextSize = () => model.contextOf(modelName).tokens(neededTokens);
      budget.fit(await contextSize());
      for (;;) {
        if (neededTokens > LONG_TOKENS) await awaitOwnRound(scope.id);
        const { prompt, picturePaths } = promptFor(current, mustAnswer);
        using pictures = await assistant.loadPictures(scope.id, picturePaths, options.signal);
        await beforeRequest();
        const shrink = async (size = Infinity) =>
          budget.shrink(tokensOf(prompt.items), Math.min(size, await contextSize()));
        try {
          const reply = await model.ask({
            prompt: { ...prompt, pictures: pictures.urls },
            model: modelName,
            userKey: vault.sign("user", String(actor.userId ?? scope.chat_id)),
            cacheKey: vault.sign("cache", `${place.scopeId}:${place.topic}`).slice(0, 32),
            ...options,
          });
          if (reply.fullAt || budget.isBare) await alertOwners(assistant.db, "modelContext");
          if (!reply.fullAt || !(await shrink(reply.fullAt))) return reply;
          // The model may have missed its instructions or the question, or had no room to answer.
          options.onCutShort?.(reply.tokens.input + reply.tokens.output);
        } catch (error) {
          if (!(error instanceof ModelError)) throw error;
          if (error.kind === "overflow" && (await shrink())) continue;
          if (error.mayBeOverflow && budget.shrinkOnSuspicion(tokensOf(prompt.items), error.transient))
            continue;
          throw error;
        }
      }
    },
  };
}
