import type { Endpoint } from "../agent/endpoint.ts";

export interface WorkspaceSettings {
  dir: string;
  ttlDays: number;
  maxBytes: number;
  totalMaxBytes: number;
}

export interface SandboxSettings {
  /** Unset for Docker's default. */
  dockerHost?: string;
  image: string;
  timeoutMs: number;
  memoryBytes: number;
  network: string;
  runtime?: string;
  /** Containers running at once, in this process. */
  concurrency: number;
}

/** A capability without an endpoint is off. */
export interface MediaSettings {
  image?: Endpoint;
  speech?: Endpoint;
  transcribe?: Endpoint;
  voice: string;
}

export interface WebSettings {
  search?: { provider: "searxng" | "brave" | "tavily" | "exa"; url?: string; apiKey?: string };
  /** `host:port` entries that the guarded fetch may reach although they are not public. */
  allowedPrivateHosts: string[];
  youtubeProxy?: string;
}

export interface ToolSettings {
  workspaces: WorkspaceSettings;
  sandbox: SandboxSettings;
  media: MediaSettings;
  web: WebSettings;
  skillsDir?: string;
  mcpConfig?: string;
  /** Without a trailing slash. Unset when Skye polls. */
  publicUrl?: string;
  /** Where hooks reach Skye: the public URL, or else the address that it listens on. */
  baseUrl: string;
}
