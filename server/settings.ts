/** Every setting by name, with its default and what it accepts. */
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { parseEnv } from "node:util";
import { z } from "zod";

export const OPENAI_URL = "https://api.openai.com/v1";

const text = z.string().optional();
const items = (value: string) =>
  value
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
const list = (fallback: string, item: z.ZodType<string, string> = z.string()) =>
  z.string().default(fallback).transform(items).pipe(z.array(item));
const url = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL" })
  .transform((value) => value.replace(/\/+$/, ""));
const number = (fallback: number, min: number) =>
  z.coerce.number("must be a number").min(min, `must be at least ${min}`).default(fallback);
const seconds = (fallback: number) =>
  number(fallback, 0.01).refine((value) => value <= 86_400, "must be at most 86400");
const oneOf = <const Values extends string[]>(...values: Values) =>
  z.enum(values, `must be one of ${values.join(", ")}`);

const jsonObject = z.string().transform((value, context) => {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(value));
  } catch {
    context.addIssue("must be a JSON object");
    return z.NEVER;
  }
});

const proxy = z
  .string()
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
  SKYE_MODEL: text,
  SKYE_MODELS: list(""),
  SKYE_MODEL_OPTIONS: jsonObject.default({}),
  SKYE_FALLBACK_MODEL: text,
  SKYE_FALLBACK_BASE_URL: url.optional(),
  SKYE_FALLBACK_API_KEY: text,
  SKYE_IMAGE_MODEL: text,
  SKYE_IMAGE_BASE_URL: url.optional(),
  SKYE_IMAGE_API_KEY: text,
  SKYE_SPEECH_MODEL: text,
  SKYE_SPEECH_BASE_URL: url.optional(),
  SKYE_SPEECH_API_KEY: text,
  SKYE_SPEECH_VOICE: z.string().default("alloy"),
  SKYE_TRANSCRIBE_MODEL: text,
  SKYE_TRANSCRIBE_BASE_URL: url.optional(),
  SKYE_TRANSCRIBE_API_KEY: text,
  SKYE_CONTEXT_TOKENS: number(64_000, 1000),
  SKYE_MODEL_IDLE_SECONDS: seconds(120),
  SKYE_TURN_STEPS: number(30, 1),
  SKYE_TURN_SECONDS: seconds(900),
  SKYE_PUBLIC_URL: url.optional(),
  SKYE_HOST: z.string().default("127.0.0.1"),
  SKYE_PORT: number(8080, 0).refine(
    (port) => Number.isInteger(port) && port < 65_536,
    "must be a port number",
  ),
  SKYE_TRUST_PROXY: list("loopback", proxy),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, "must begin with postgres://")
    .optional(),
  SKYE_DATA_DIR: text,
  SKYE_WORKSPACES_DIR: text,
  SKYE_SECRET: z.string().min(32, "must have 32 characters or more").optional(),
  SKYE_OWNER_IDS: list(
    "",
    z.string().regex(/^[1-9]\d{0,15}$/, "must list Telegram user ids, which are numbers"),
  ),
  SKYE_ACCESS: oneOf("allowlist", "open").default("allowlist"),
  SKYE_DAILY_TOKENS: number(2_000_000, 0),
  SKYE_TOTAL_DAILY_TOKENS: number(50_000_000, 0),
  SKYE_NAMES: list("Skye,Скай"),
  SKYE_CONCURRENT_TURNS: number(256, 1),
  SKYE_TELEGRAM_RATE: number(30, 0),
  DOCKER_HOST: text,
  SKYE_SANDBOX_IMAGE: z.string().default("skye-sandbox"),
  SKYE_SANDBOX_TIMEOUT_SECONDS: seconds(120),
  SKYE_SANDBOX_MEMORY_MB: number(512, 16),
  SKYE_SANDBOX_NETWORK: z.string().default("none"),
  SKYE_SANDBOX_RUNTIME: text,
  SKYE_SANDBOX_CONCURRENCY: number(8, 1),
  SKYE_WORKSPACE_TTL_DAYS: number(30, 0.000001),
  SKYE_WORKSPACE_MAX_MB: number(1024, 0.001),
  SKYE_WORKSPACES_MAX_MB: number(20_480, 0.001),
  SKYE_SEARCH_PROVIDER: oneOf("searxng", "brave", "tavily", "exa").optional(),
  SKYE_SEARCH_URL: url.optional(),
  SKYE_SEARCH_API_KEY: text,
  SKYE_YOUTUBE_PROXY: url.optional(),
  SKYE_ALLOWED_PRIVATE_HOSTS: list(
    "",
    z.string().regex(/^(\[[\da-f:.]+\]|[\w.-]+):\d+$/i, "must list host:port pairs"),
  ),
  SKYE_SKILLS_DIR: text,
  SKYE_MCP_CONFIG: text,
  SKYE_METRICS_TOKEN: text,
  LOG_LEVEL: oneOf("trace", "debug", "info", "warn", "error", "fatal", "silent").default("info"),
  OTEL_EXPORTER_OTLP_ENDPOINT: url.optional(),
});

export type Settings = z.output<typeof SETTINGS>;

/** The values that are set, from the environment and then from `.env`. Empty counts as unset. */
export function readEnvironment(): Record<string, string> {
  let file = "";
  try {
    file = new TextDecoder().decode(readFileSync(".env"));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  const entries = [...Object.entries(parseEnv(file)), ...Object.entries(process.env)];
  return Object.fromEntries(
    entries.flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
}
