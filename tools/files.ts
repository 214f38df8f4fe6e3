import type { Tool, ToolSource } from "../agent/tool.ts";

export function fileTools(_needs: object): (Tool | ToolSource)[] {
  return [];
}
