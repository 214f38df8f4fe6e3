import type { Tool } from "../../agent/tool.ts";
import { createParser, type Parser } from "../documents/parser.ts";
import { createReader, type Reader, type ReaderNeeds } from "../documents/reader.ts";
import type { ToolSettings } from "../settings.ts";
import { imageTools, type ImageNeeds } from "./images.ts";
import { voiceTool } from "./voice.ts";

export interface Media extends Reader {
  tools: Tool[];
  parser: Parser;
  close(): Promise<void>;
}

export function createMedia(
  needs: Omit<ImageNeeds, "parser"> & { settings: Pick<ToolSettings, "media"> } & ReaderNeeds,
): Media {
  const { image, speech, voice } = needs.settings.media;
  const parser = createParser();
  return {
    ...createReader(parser, needs),
    parser,
    tools: [
      ...(speech ? [voiceTool(speech, voice, { ...needs, parser })] : []),
      ...(image ? imageTools(image, { ...needs, parser }) : []),
    ],
    close: async () => parser.close(),
  };
}
