/** Real calls that show whether a setting works. Each returns what it found, or throws a `Fault` that says what to mend. */
import { pino } from "pino";
import { z } from "zod";
import { createModel } from "../agent/model.ts";
import { defineTool } from "../agent/tool.ts";
import type { Bot } from "../db/bot.ts";
import { Fault } from "../db/fault.ts";
import { createTelegramClient, TelegramRefusal } from "../routes/telegram/client.ts";
import type { Config } from "./config.ts";

export const TOKEN_REFUSED = "Telegram refuses TELEGRAM_BOT_TOKEN. Copy it again from @BotFather.";

const MODEL_TIMEOUT_MS = 120_000;

/** The token's bot, as Telegram knows it. */
export async function identifyBot(config: Pick<Config, "telegram">): Promise<Bot> {
  try {
    const { id, username } = await createTelegramClient(config.telegram).me();
    return { id, username };
  } catch (error) {
    throw error instanceof TelegramRefusal ? new Fault(TOKEN_REFUSED) : error;
  }
}

export async function checkToken(config: Pick<Config, "telegram">): Promise<string> {
  return `The token belongs to @${(await identifyBot(config)).username}.`;
}

export async function probeModel(
  config: Pick<Config, "model">,
): Promise<{ callsTools: boolean; contextTokens: number; detail: string }> {
  // Not send_message, for which prose is a fair answer.
  const probe = defineTool({
    name: "get_weather",
    description: "Get today's weather in a city.",
    effect: "read",
    schema: z.object({ city: z.string() }),
    run: async () => "Dry.",
  });
  const { model } = config.model.main;
  const signal = AbortSignal.timeout(MODEL_TIMEOUT_MS);
  const client = createModel({ ...config.model, fallback: undefined }, pino({ enabled: false }));
  const { item } = await client
    .ask({
      prompt: {
        system: "Use your tools to answer.",
        tools: [probe],
        items: [{ role: "user", text: "What is the weather in Oslo today?" }],
      },
      signal,
    })
    .catch((error: unknown) =>
      Promise.reject(signal.aborted ? new Fault(`${model} did not answer in two minutes.`) : error),
    );
  const callsTools = item.calls.length > 0;
  const detail = callsTools
    ? `${model} answers and calls tools.`
    : `${model} answers, but called no tool when asked to. Plain chat will work; tools may not.`;
  const contextTokens = await client.contextOf(model).tokens();
  const size = Number.isFinite(contextTokens) ? ` Its context is ${contextTokens} tokens.` : "";
  return { callsTools, contextTokens, detail: detail + size };
}

export async function checkModel(config: Pick<Config, "model">): Promise<string> {
  return (await probeModel(config)).detail;
}
