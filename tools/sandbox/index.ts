import type { ToolSource } from "../../agent/tool.ts";

export interface Sandbox {
  tools: ToolSource;
  /** Looks for the engine and the image. Never throws. */
  start(): Promise<void>;
  close(): Promise<void>;
}

export function createSandbox(_needs: object): Sandbox {
  return { tools: () => [], start: async () => {}, close: async () => {} };
}
