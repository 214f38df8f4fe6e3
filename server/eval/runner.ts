/** Runs tasks through the real agent, on data of its own that is gone afterwards. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ModelError } from "../../agent/model-error.ts";
import type { Reply } from "../../agent/model.ts";
import { saveScope } from "../../db/scopes.ts";
import { createScratchDatabase } from "../../db/scratch.ts";
import { jobHandler } from "../../routes/jobs.ts";
import { createCourier } from "../../routes/telegram/courier.ts";
import { createPacer } from "../../routes/telegram/pacer.ts";
import { parseConfig, type Config } from "../config.ts";
import { createLog } from "../log.ts";
import { edgeOf, openRuntime } from "../runtime.ts";
import { startWorker } from "../worker.ts";
import { Chat, type Stage } from "./chat.ts";
import { Miss, TIMEZONE, type Task } from "./task.ts";
import { createTelegram } from "./telegram.ts";
import { Transcript } from "./transcript.ts";
import { createWeb, SEARCH_URL } from "./web.ts";

export interface Result {
  task: Task;
  /** Why it failed, if it did. */
  miss?: string;
  /** One for each model call that was answered. */
  calls: Reply["tokens"][];
  /** The last model call's failure, unless a later call was answered. */
  modelError?: ModelError;
  seconds: number;
  transcript: Transcript;
}

/** No task needs half as many, and a model that loops would run up a bill. */
const MAX_STEPS = 8;
const FIRST_CHAT_ID = 1000;

/** The operator's chat model and its limits. All else is the same for everyone, and reaches nothing outside. */
function isolate({ settings, model }: Config, dataDir: string, databaseUrl: string | undefined): Config {
  const config = parseConfig(
    {
      SKYE_DATA_DIR: dataDir,
      DATABASE_URL: databaseUrl,
      SKYE_ACCESS: "open",
      SKYE_CONTEXT_TOKENS: String(settings.SKYE_CONTEXT_TOKENS),
      SKYE_TURN_SECONDS: String(settings.SKYE_TURN_SECONDS),
      SKYE_TURN_STEPS: String(MAX_STEPS),
      SKYE_SEARCH_PROVIDER: "searxng",
      SKYE_SEARCH_URL: SEARCH_URL,
      SKYE_IMAGE_MODEL: "off",
      SKYE_SPEECH_MODEL: "off",
      SKYE_TRANSCRIBE_MODEL: "off",
    },
    [],
  );
  return { ...config, model: { ...model, fallback: undefined } };
}

async function missOf(task: Task, stage: Stage, chatId: number): Promise<string | undefined> {
  const scope = await saveScope(stage.edge.db, task.inGroup ? -chatId : chatId, { timezone: TIMEZONE });
  try {
    await task.run(new Chat(stage, task, scope));
    return undefined;
  } catch (error) {
    if (error instanceof Miss) return error.message;
    throw error;
  }
}

/** One task at a time, so that a small server's cache holds and the times mean something. */
export async function* runTasks(given: Config, tasks: Task[], signal: AbortSignal): AsyncGenerator<Result> {
  const { DATABASE_URL } = given.settings;
  await using cleanup = new AsyncDisposableStack();
  const folder = await mkdtemp(join(tmpdir(), "skye-eval-"));
  cleanup.defer(() => rm(folder, { recursive: true, force: true }));
  const database = cleanup.use(DATABASE_URL ? await createScratchDatabase(DATABASE_URL) : undefined);
  const config = isolate(given, folder, database?.url);
  const web = createWeb();
  const telegram = createTelegram();
  const failedTurns: string[] = [];
  let result: Result;

  const runtime = await openRuntime(config, createLog("error", process.stderr), {
    web: web.fetch,
    onCall(call) {
      result.calls.push(call.tokens);
      result.transcript.addCall(call);
      result.modelError = undefined;
    },
    onFailure(error) {
      result.transcript.add(error.message);
      result.modelError = error;
    },
  });
  cleanup.defer(() => runtime.close());
  const edge = edgeOf(config, runtime, telegram.client);
  const worker = startWorker({
    db: edge.db,
    log: edge.log,
    storage: runtime.storage,
    handler: jobHandler(edge),
    courier: createCourier(edge, createPacer(0)),
    concurrency: 1,
    serves: () => true,
    onReport: ({ failed, outcome }) => failed && failedTurns.push(outcome),
  });
  cleanup.defer(() => worker.stop());

  for (const [index, task] of tasks.entries()) {
    const transcript = new Transcript();
    const startedAt = performance.now();
    result = { task, calls: [], seconds: 0, transcript };
    web.visited.length = 0;
    failedTurns.length = 0;
    const stage = { edge, telegram, web, transcript, failedTurns, signal };
    const miss = await missOf(task, stage, FIRST_CHAT_ID + index);
    transcript.add(miss ? `failed: ${miss}` : "passed");
    yield { ...result, miss, seconds: (performance.now() - startedAt) / 1000 };
  }
}
