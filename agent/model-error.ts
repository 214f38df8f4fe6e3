import { APIError } from "openai";
import { Fault } from "../db/fault.ts";
import { isOverflow } from "./dialects.ts";

/** What the operator is told. The provider's own words may quote the prompt or the key. */
const CAUSES = {
  key: "the endpoint refused the API key",
  quota: "the provider's quota or credit is spent",
  missing: "the endpoint does not know this model or path; check the model's name and the base URL",
  tools:
    "this model cannot call function tools through chat completions (vLLM needs --enable-auto-tool-choice)",
  overflow: "the request is over the model's context; raise the context size on its server",
  refused: "the endpoint refused the request",
  busy: "the endpoint is rate-limiting",
  unavailable: "the endpoint failed or cannot be reached",
  stalled: "the endpoint went silent for SKYE_MODEL_IDLE_SECONDS",
  cut: "the reply ended early",
  endless: "the reply did not end",
  exhausted: "the model used up its output tokens before it began to answer",
  empty: "the reply was empty",
} as const;

export type ModelFailure = keyof typeof CAUSES;

const TRANSIENT: ModelFailure[] = ["busy", "unavailable", "stalled", "cut", "exhausted", "empty"];

export class ModelError extends Fault {
  readonly kind: ModelFailure;
  readonly status?: number;
  readonly retryAfterMs: number;
  readonly #refusal: string;

  constructor(kind: ModelFailure, cause?: unknown) {
    const api = cause instanceof APIError ? (cause as APIError) : undefined;
    super(`Model call failed: ${CAUSES[kind]}${api?.status ? ` (HTTP ${api.status})` : ""}`, { cause });
    this.kind = kind;
    this.status = api?.status;
    this.retryAfterMs = Number(api?.headers?.get("retry-after")) * 1000 || 0;
    this.#refusal = refusalOf(cause);
  }

  /** The provider's words: for matching, never for logs or people. */
  get refusal(): string {
    return this.#refusal;
  }

  /** Whether this may be an overflow in unknown words, or one that broke the server or a gateway. */
  get mayBeOverflow(): boolean {
    if (this.kind === "quota") return isOverflow(this.#refusal);
    return ["refused", "cut", "empty", "unavailable"].includes(this.kind) && this.status !== 503;
  }

  get transient(): boolean {
    return TRANSIENT.includes(this.kind);
  }
}

function refusalOf(error: unknown): string {
  return error instanceof APIError
    ? `${error.message} ${JSON.stringify(error.error ?? "")}`.slice(0, 8000)
    : "";
}

export function classify(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  const status = error instanceof APIError ? (error as APIError).status : undefined;
  const refusal = refusalOf(error);
  const kind = (): ModelFailure => {
    if (status === 402 || /insufficient_quota/.test(refusal)) return "quota";
    // Over a whole minute's allowance by itself, a request would be refused however long it waited.
    if (status === 429) return /request too large/i.test(refusal) ? "overflow" : "busy";
    if (status === 401 || /API key not valid|API_KEY_INVALID/.test(refusal)) return "key";
    if (status === 413 || isOverflow(refusal)) return "overflow";
    if (!status || status >= 500 || status === 408 || status === 409) return "unavailable";
    if (/tool_use_failed/.test(refusal)) return "cut";
    if (/auto-tool-choice|support tool|v1\/responses/i.test(refusal)) return "tools";
    return status === 404 ? "missing" : "refused";
  };
  return new ModelError(kind(), error);
}
