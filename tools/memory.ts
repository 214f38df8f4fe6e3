import type { Tool, ToolSource } from "../agent/tool.ts";

export function memoryTools(_needs: object): (Tool | ToolSource)[] {
  return [];
}
