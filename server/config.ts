/** Checking the settings together, and sorting them into what each part of Skye needs. */
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import type { Endpoint } from "../agent/endpoint.ts";
import type { ModelSettings } from "../agent/model.ts";
import { Fault } from "../db/fault.ts";
import type { TelegramSettings } from "../routes/telegram/client.ts";
import type { ToolSettings } from "../tools/settings.ts";
import type { Remark } from "./setting-names.ts";
import { OPENAI_URL, SETTINGS, type Settings } from "./settings.ts";

export interface Config {
  settings: Settings;
  dataDir: string;
  telegram: TelegramSettings;
  model: ModelSettings;
  tools: ToolSettings;
}

/** What a command cannot run without. */
export type Need = "telegram" | "model";

type Values = Record<string, string | undefined>;

const MB = 2 ** 20;
const OPENAI_MODELS = {
  MAIN: "gpt-6-luna",
  FALLBACK: undefined,
  IMAGE: "gpt-image-2.6-flare",
  SPEECH: "gpt-audio-1.5",
  TRANSCRIBE: "gpt-transcribe",
};

const isOpenAi = (baseUrl = OPENAI_URL) => URL.parse(baseUrl)?.hostname === "api.openai.com";

export function missingSettings(env: Values, needs: Need[]): string[] {
  const modelSetting = isOpenAi(env.OPENAI_BASE_URL) ? "OPENAI_API_KEY" : "SKYE_MODEL";
  return needs
    .map((need) => (need === "telegram" ? "TELEGRAM_BOT_TOKEN" : modelSetting))
    .filter((name) => !env[name]);
}

function conflicts(env: Values): string[] {
  const provider = SETTINGS.shape.SKYE_SEARCH_PROVIDER.safeParse(env.SKYE_SEARCH_PROVIDER).data;
  const searchSetting = provider === "searxng" ? "SKYE_SEARCH_URL" : "SKYE_SEARCH_API_KEY";
  const faults = [
    env.SKYE_PUBLIC_URL?.toLowerCase().startsWith("http:") &&
      !env.TELEGRAM_API_ROOT &&
      "SKYE_PUBLIC_URL must be https for Telegram",
    provider && !env[searchSetting] && `${searchSetting} is needed with SKYE_SEARCH_PROVIDER`,
  ];
  return faults.filter((fault) => typeof fault === "string");
}

function endpointFor(
  settings: Settings,
  kind: Exclude<keyof typeof OPENAI_MODELS, "MAIN">,
): Endpoint | undefined {
  const ownUrl = settings[`SKYE_${kind}_BASE_URL`];
  const baseUrl = ownUrl ?? settings.OPENAI_BASE_URL;
  const model = settings[`SKYE_${kind}_MODEL`] ?? (isOpenAi(baseUrl) ? OPENAI_MODELS[kind] : undefined);
  // The main key goes to the main endpoint only.
  const apiKey =
    settings[`SKYE_${kind}_API_KEY`] ??
    (baseUrl === settings.OPENAI_BASE_URL ? settings.OPENAI_API_KEY : undefined);
  return model && model !== "off" ? { baseUrl, apiKey, model } : undefined;
}

function toolSettings(settings: Settings, dataDir: string): ToolSettings {
  const { SKYE_HOST: host, SKYE_SEARCH_PROVIDER: provider } = settings;
  return {
    workspaces: {
      dir: resolve(settings.SKYE_WORKSPACES_DIR ?? join(dataDir, "workspaces")),
      ttlDays: settings.SKYE_WORKSPACE_TTL_DAYS,
      maxBytes: settings.SKYE_WORKSPACE_MAX_MB * MB,
      totalMaxBytes: settings.SKYE_WORKSPACES_MAX_MB * MB,
    },
    sandbox: {
      dockerHost: settings.DOCKER_HOST,
      image: settings.SKYE_SANDBOX_IMAGE,
      timeoutMs: settings.SKYE_SANDBOX_TIMEOUT_SECONDS * 1000,
      memoryBytes: Math.round(settings.SKYE_SANDBOX_MEMORY_MB * MB),
      network: settings.SKYE_SANDBOX_NETWORK,
      runtime: settings.SKYE_SANDBOX_RUNTIME,
      concurrency: settings.SKYE_SANDBOX_CONCURRENCY,
    },
    media: {
      image: endpointFor(settings, "IMAGE"),
      speech: endpointFor(settings, "SPEECH"),
      transcribe: endpointFor(settings, "TRANSCRIBE"),
      voice: settings.SKYE_SPEECH_VOICE,
    },
    web: {
      search: provider && { provider, url: settings.SKYE_SEARCH_URL, apiKey: settings.SKYE_SEARCH_API_KEY },
      allowedPrivateHosts: settings.SKYE_ALLOWED_PRIVATE_HOSTS,
      youtubeProxy: settings.SKYE_YOUTUBE_PROXY,
    },
    skillsDir: settings.SKYE_SKILLS_DIR,
    mcpConfig: settings.SKYE_MCP_CONFIG,
    publicUrl: settings.SKYE_PUBLIC_URL,
    baseUrl:
      settings.SKYE_PUBLIC_URL ?? `http://${host.includes(":") ? `[${host}]` : host}:${settings.SKYE_PORT}`,
  };
}

/** Throws one fault that names every setting at fault, and quotes no value. */
export function parseConfig(env: Values, needs: Need[], remarks: Remark[] = []): Config {
  const { data: settings, error } = SETTINGS.safeParse(env);
  const faults = new Set([
    ...remarks.filter(({ level }) => level === "fault").map(({ detail }) => detail),
    ...missingSettings(env, needs).map((name) => `${name} is missing`),
    ...(error?.issues.map((issue) => `${String(issue.path[0])} ${issue.message}`) ?? []),
    ...conflicts(env),
  ]);
  if (!settings || faults.size > 0) {
    throw new Fault(["Mend these settings, in the environment or in .env:", ...faults].join("\n  "));
  }
  // Root's home is closed to the user that PostgreSQL and the containers run as.
  const usualDir = process.getuid?.() === 0 ? "/var/lib/skye" : envPaths("skye", { suffix: "" }).data;
  const dataDir = resolve(settings.SKYE_DATA_DIR ?? usualDir);
  const model = settings.SKYE_MODEL ?? OPENAI_MODELS.MAIN;
  return {
    settings,
    dataDir,
    telegram: {
      token: settings.TELEGRAM_BOT_TOKEN ?? "",
      apiRoot: settings.TELEGRAM_API_ROOT ?? "https://api.telegram.org",
    },
    model: {
      main: { baseUrl: settings.OPENAI_BASE_URL, apiKey: settings.OPENAI_API_KEY, model },
      fallback: endpointFor(settings, "FALLBACK"),
      choices: [...new Set([model, ...settings.SKYE_MODELS])],
      options: settings.SKYE_MODEL_OPTIONS,
      idleMs: settings.SKYE_MODEL_IDLE_SECONDS * 1000,
    },
    tools: toolSettings(settings, dataDir),
  };
}
