import type { ToolSource } from "../../agent/tool.ts";

export interface Connections {
  tools: ToolSource;
  close(): Promise<void>;
}

export async function openConnections(_needs: object): Promise<Connections> {
  return { tools: () => [], close: async () => {} };
}
