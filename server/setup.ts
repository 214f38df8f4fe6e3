/** The questions of a first start in a terminal. */
import { createInterface } from "node:readline/promises";
import { Fault } from "../db/fault.ts";
import { checkModel, checkToken } from "./checks.ts";
import { missingSettings, parseConfig, type Config, type Need } from "./config.ts";
import { addToEnvFile } from "./env-file.ts";
import { readEnvironment } from "./environment.ts";
import { OPENAI_URL } from "./settings.ts";

type Answers = Record<string, string>;

/** Asks for what is missing, checks it for real, and adds it to `.env`. */
export async function setUp(needs: Need[]): Promise<void> {
  const { values: env, remarks } = readEnvironment();
  // Faults in settings that nobody will be asked about would otherwise make every answer look wrong.
  parseConfig(env, [], remarks);
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const ask = async (question: string) => (await terminal.question(`${question}: `)).trim();

  async function untilSound(
    need: Need,
    questions: () => Promise<Answers>,
    check: (config: Config) => Promise<string>,
  ) {
    while (missingSettings(env, [need]).length > 0) {
      const answers = Object.entries(await questions()).filter(([, value]) => value);
      try {
        console.log(`✓ ${await check(parseConfig({ ...env, ...Object.fromEntries(answers) }, [need]))}\n`);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        console.log(`✗ ${error.message}\n`);
        continue;
      }
      return addToEnvFile(answers);
    }
  }

  async function askToken(): Promise<Answers> {
    return { TELEGRAM_BOT_TOKEN: await ask("Bot token (send /newbot to https://t.me/BotFather to get one)") };
  }

  async function askEndpoint(): Promise<Answers> {
    const url = env.OPENAI_BASE_URL ?? (await ask(`Model endpoint [${OPENAI_URL}]`));
    const isOpenAi = !url || url === OPENAI_URL;
    return {
      OPENAI_BASE_URL: url,
      OPENAI_API_KEY: env.OPENAI_API_KEY ? "" : await ask(isOpenAi ? "API key" : "API key [none]"),
      SKYE_MODEL: env.SKYE_MODEL ? "" : await ask(isOpenAi ? "Model [Skye's default]" : "Model"),
    };
  }

  try {
    console.log("Setting up Skye. Your answers are checked, then saved in .env.\n");
    if (needs.includes("telegram")) await untilSound("telegram", askToken, checkToken);
    await untilSound("model", askEndpoint, checkModel);
  } catch (error) {
    throw (error as Error).name === "AbortError" ? new Fault("Set-up was cancelled.") : error;
  } finally {
    terminal.close();
  }
}
