import type { Tool } from "../../agent/tool.ts";

export interface Media {
  tools: Tool[];
  loadPicture(this: void, scopeId: number, path: string): Promise<string | null>;
  close(): Promise<void>;
}

export function createMedia(_needs: object): Media {
  return { tools: [], loadPicture: async () => null, close: async () => {} };
}
