/** The one place where Skye's parts are built and handed to each other. */
import type { Logger } from "pino";
import { createCompactor } from "../agent/compaction.ts";
import { createModel, type ModelEvents } from "../agent/model.ts";
import type { Assistant } from "../agent/assistant.ts";
import { alertOwners, type AlertKind } from "../db/alerts.ts";
import { joinInstallation } from "../db/installation.ts";
import { openVault } from "../db/vault.ts";
import type { Edge } from "../routes/edge.ts";
import type { TelegramClient } from "../routes/telegram/client.ts";
import { allTools, closeBackends, openBackends, type Backends } from "../tools/index.ts";
import type { Config } from "./config.ts";
import { noteExternalDatabase } from "./external-database.ts";
import { openStorage, readSecret, type Storage } from "./storage.ts";

export interface Runtime {
  storage: Storage;
  backends: Backends;
  assistant: Assistant;
  close(): Promise<void>;
}

/** What `skye eval` puts in or listens to. */
export interface Harness extends ModelEvents {
  web?: typeof fetch;
}

async function build(config: Config, log: Logger, storage: Storage, harness: Harness): Promise<Runtime> {
  const { db } = storage;
  const { settings } = config;
  const vault = openVault(await readSecret(config));
  const installationId = await joinInstallation(db, vault);
  await noteExternalDatabase(config);
  const backends = await openBackends({
    db,
    log,
    vault,
    installationId,
    settings: config.tools,
    web: harness.web,
  });
  const alert = (kind: AlertKind) => void alertOwners(db, kind).catch(() => {});
  const model = createModel(config.model, log, {
    onCall: harness.onCall,
    onFailure(error) {
      harness.onFailure?.(error);
      if (error.kind === "key") alert("modelKey");
      if (error.kind === "quota") alert("modelQuota");
    },
  });
  const assistant: Assistant = {
    db,
    log,
    vault,
    model,
    compactor: createCompactor(db, model, log),
    tools: allTools(backends),
    loadPictures: backends.media.loadPictures,
    contextTokens: settings.SKYE_CONTEXT_TOKENS,
    quotas: { scope: settings.SKYE_DAILY_TOKENS, total: settings.SKYE_TOTAL_DAILY_TOKENS },
    maxSteps: settings.SKYE_TURN_STEPS,
    maxTurnMs: settings.SKYE_TURN_SECONDS * 1000,
  };
  return {
    storage,
    backends,
    assistant,
    async close() {
      await assistant.compactor.close();
      await closeBackends(backends);
      await storage.close();
    },
  };
}

export async function openRuntime(config: Config, log: Logger, harness: Harness = {}): Promise<Runtime> {
  const storage = await openStorage(config);
  try {
    return await build(config, log, storage, harness);
  } catch (error) {
    await storage.close();
    throw error;
  }
}

export function edgeOf(
  { settings, model }: Config,
  { backends, assistant }: Runtime,
  telegram: TelegramClient,
): Edge {
  return {
    ...backends,
    assistant,
    telegram,
    access: settings.SKYE_ACCESS,
    names: settings.SKYE_NAMES,
    models: model.choices,
  };
}
