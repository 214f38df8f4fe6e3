import type { Logger } from "pino";
import type { Tool } from "../../agent/tool.ts";
import { createParser, type Parser } from "../documents/parser.ts";
import { createReader, type Reader } from "../documents/reader.ts";
import type { ToolSettings } from "../settings.ts";
import type { Workspaces } from "../workspace/index.ts";
import { imageTools } from "./images.ts";
import { voiceTool } from "./voice.ts";

export interface Media extends Reader {
  tools: Tool[];
  parser: Parser;
  close(): Promise<void>;
}

export function createMedia(needs: {
  workspaces: Workspaces;
  log: Logger;
  settings: Pick<ToolSettings, "media" | "web">;
}): Media {
  const { image, speech, voice } = needs.settings.media;
  const parser = createParser();
  return {
    ...createReader(parser, needs.workspaces),
    parser,
    tools: [
      ...(speech ? [voiceTool(speech, voice, { ...needs, parser })] : []),
      ...(image ? imageTools(image, { ...needs, parser }) : []),
    ],
    close: async () => parser.close(),
  };
}
