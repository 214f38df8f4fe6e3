import type { ToolSource } from "../../agent/tool.ts";

export interface Skills {
  tools: ToolSource;
}

export async function loadSkills(_needs: object): Promise<Skills> {
  return { tools: () => [] };
}
