import OpenAI from "openai";

export interface Endpoint {
  baseUrl: string;
  apiKey?: string;
  model: string;
}

/** A client that takes nothing from the environment, logs nothing and leaves retries to its caller. */
export function clientFor(endpoint: Omit<Endpoint, "model">, fetch?: typeof globalThis.fetch): OpenAI {
  return new OpenAI({
    fetch,
    baseURL: endpoint.baseUrl,
    apiKey: endpoint.apiKey ?? "unused",
    defaultHeaders: endpoint.apiKey ? {} : { Authorization: null },
    organization: null,
    project: null,
    maxRetries: 0,
    logLevel: "off",
  });
}
