import type { Tool, ToolSource } from "../../agent/tool.ts";

export function automationTools(_needs: object): (Tool | ToolSource)[] {
  return [];
}
