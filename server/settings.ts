/** Every setting by name, with its default and what it accepts. */
import { isIP } from "node:net";
import { z } from "zod";
import { amount, COUNT, DAYS, MEGABYTES, PORT, RATE, SECONDS } from "./setting-numbers.ts";
import { itemsOf, jsonObject, modelName, oneOf, path, switchable, url, wordsOf } from "./setting-values.ts";

export const OPENAI_URL = "https://api.openai.com/v1";

const text = z.string().optional();
const list = (fallback: string, item: z.ZodType<string, string> = z.string(), split = itemsOf) =>
  z.string().default(fallback).transform(split).pipe(z.array(item));
const number = (fallback: number, min: number) => amount(COUNT, min).default(fallback);
const seconds = (fallback: number) => amount(SECONDS, 0.01, 86_400).default(fallback);
const megabytes = (fallback: number, min: number) => amount(MEGABYTES, min).default(fallback);
const optionalModel = switchable(modelName, "off").optional();

const userIds = z
  .string()
  .refine((value) => !/^\d{1,3}([, ]\d{3})+$/.test(value), "must have no commas or spaces inside an id")
  .optional()
  .pipe(
    list("", z.string().regex(/^[1-9]\d{0,15}$/, "must list Telegram user ids, which are numbers"), wordsOf),
  );

const proxy = z
  .string()
  .toLowerCase()
  .refine(
    (value) => /^(loopback|linklocal|uniquelocal)$/.test(value) || isIP(value.replace(/\/\d{1,3}$/, "")) > 0,
    "must list addresses, ranges, loopback, linklocal or uniquelocal",
  );

export const SETTINGS = z.object({
  TELEGRAM_BOT_TOKEN: z
    .string()
    .regex(/^\d+:[\w-]+$/, "must look like 123456:ABC-DEF, as @BotFather gives it")
    .optional(),
  TELEGRAM_API_ROOT: url.optional(),
  OPENAI_BASE_URL: url.default(OPENAI_URL),
  OPENAI_API_KEY: text,
  SKYE_MODEL: modelName.optional(),
  SKYE_MODELS: list(""),
  SKYE_MODEL_OPTIONS: jsonObject.default({}),
  SKYE_FALLBACK_MODEL: optionalModel,
  SKYE_FALLBACK_BASE_URL: url.optional(),
  SKYE_FALLBACK_API_KEY: text,
  SKYE_IMAGE_MODEL: optionalModel,
  SKYE_IMAGE_BASE_URL: url.optional(),
  SKYE_IMAGE_API_KEY: text,
  SKYE_SPEECH_MODEL: optionalModel,
  SKYE_SPEECH_BASE_URL: url.optional(),
  SKYE_SPEECH_API_KEY: text,
  SKYE_SPEECH_VOICE: z.string().default("alloy"),
  SKYE_TRANSCRIBE_MODEL: optionalModel,
  SKYE_TRANSCRIBE_BASE_URL: url.optional(),
  SKYE_TRANSCRIBE_API_KEY: text,
  SKYE_CONTEXT_TOKENS: number(64_000, 1000),
  SKYE_MODEL_IDLE_SECONDS: seconds(120),
  SKYE_TURN_STEPS: number(30, 1),
  SKYE_TURN_SECONDS: seconds(900),
  SKYE_PUBLIC_URL: url.optional(),
  SKYE_HOST: z.string().default("127.0.0.1"),
  SKYE_PORT: amount(PORT, 0, 65_535).default(8080),
  SKYE_TRUST_PROXY: list("loopback", proxy, wordsOf),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, "must begin with postgres://")
    .optional(),
  SKYE_DATA_DIR: path.optional(),
  SKYE_WORKSPACES_DIR: path.optional(),
  SKYE_SECRET: z.string().min(32, "must have 32 characters or more").optional(),
  SKYE_OWNER_IDS: userIds.prefault(""),
  SKYE_ACCESS: oneOf("allowlist", "open").default("allowlist"),
  SKYE_DAILY_TOKENS: number(2_000_000, 0),
  SKYE_TOTAL_DAILY_TOKENS: number(50_000_000, 0),
  SKYE_NAMES: list("Skye,Скай"),
  SKYE_CONCURRENT_TURNS: number(256, 1),
  SKYE_TELEGRAM_RATE: amount(RATE, 0).default(30),
  DOCKER_HOST: text,
  SKYE_SANDBOX_IMAGE: z.string().default("skye-sandbox"),
  SKYE_SANDBOX_TIMEOUT_SECONDS: seconds(120),
  SKYE_SANDBOX_MEMORY_MB: megabytes(512, 16),
  SKYE_SANDBOX_NETWORK: switchable(z.string(), "none").default("none"),
  SKYE_SANDBOX_RUNTIME: switchable(z.string(), undefined).optional(),
  SKYE_SANDBOX_CONCURRENCY: number(8, 1),
  SKYE_WORKSPACE_TTL_DAYS: amount(DAYS, 0).default(30),
  SKYE_WORKSPACE_MAX_MB: megabytes(1024, 0.001),
  SKYE_WORKSPACES_MAX_MB: megabytes(20_480, 0.001),
  SKYE_SEARCH_PROVIDER: switchable(oneOf("searxng", "brave", "tavily", "exa"), undefined).optional(),
  SKYE_SEARCH_URL: url.optional(),
  SKYE_SEARCH_API_KEY: text,
  SKYE_YOUTUBE_PROXY: url.optional(),
  SKYE_ALLOWED_PRIVATE_HOSTS: list(
    "",
    z.string().regex(/^(\[[\da-f:.]+\]|[\w.-]+):\d+$/i, "must list host:port pairs"),
    wordsOf,
  ),
  SKYE_SKILLS_DIR: path.optional(),
  SKYE_MCP_CONFIG: path.optional(),
  SKYE_METRICS_TOKEN: switchable(z.string(), undefined).optional(),
  LOG_LEVEL: oneOf("trace", "debug", "info", "warn", "error", "fatal", "silent").default("info"),
  OTEL_EXPORTER_OTLP_ENDPOINT: url.optional(),
});

export type Settings = z.output<typeof SETTINGS>;
