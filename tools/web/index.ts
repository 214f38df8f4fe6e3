import type { Tool, ToolSource } from "../../agent/tool.ts";

export function webTools(_needs: object): (Tool | ToolSource)[] {
  return [];
}
