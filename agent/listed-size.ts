/** Asking an endpoint for a model's context size. There is no common field for it. */
import { clientFor, type Endpoint } from "./endpoint.ts";

interface Listed {
  id?: string;
  name?: string;
  aliases?: string[];
  owned_by?: string;
  /** OpenRouter, Together and Ollama. */
  context_length?: unknown;
  /** vLLM and SGLang. */
  max_model_len?: unknown;
  /** Groq. */
  context_window?: unknown;
  /** Mistral. */
  max_context_length?: unknown;
  /** Anthropic. */
  max_input_tokens?: unknown;
  /** llama.cpp. Its `n_ctx_train` is what the model could take, and not what the server does. */
  meta?: { n_ctx?: unknown };
}

export type Listing = number | "not loaded" | undefined;

const TIMEOUT_MS = 3000;
const OLLAMA_PORT = "11434";

function sizeOf(entry: Listed = {}): number | undefined {
  const { context_length, max_model_len, context_window, max_context_length, max_input_tokens, meta } = entry;
  const sizes = [
    context_length,
    max_model_len,
    context_window,
    max_context_length,
    max_input_tokens,
    meta?.n_ctx,
  ];
  return sizes.find((size): size is number => Number.isSafeInteger(size));
}

/** Undefined where the endpoint does not say, or fails. */
export async function listedSize(endpoint: Endpoint): Promise<Listing> {
  const { baseUrl, model } = endpoint;
  const client = clientFor(endpoint);
  const options = { signal: AbortSignal.timeout(TIMEOUT_MS), fetchOptions: { redirect: "error" } } as const;
  const isWanted = ({ id, name, aliases }: Listed) =>
    [id ?? name, ...(aliases ?? [])].some((one) => one === model || one === `${model}:latest`);
  try {
    const listing = await client.get<Listed[] | { data: Listed[] }>("/models", options);
    const entries = Array.isArray(listing) ? listing : listing.data;
    // A llama.cpp server with one model answers to any name.
    const isOnly = entries.length === 1 && entries[0]!.owned_by === "llamacpp";
    const entry = isOnly ? entries[0] : entries.find(isWanted);
    if (entry?.owned_by !== "library" && new URL(baseUrl).port !== OLLAMA_PORT) return sizeOf(entry);
    // Ollama tells it only for the models that it has loaded.
    const loaded = await client.get<{ models: Listed[] }>(new URL("api/ps", baseUrl).href, options);
    const running = loaded.models.find(isWanted);
    return running ? sizeOf(running) : "not loaded";
  } catch {
    return undefined;
  }
}
