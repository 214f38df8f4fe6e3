import type { Tool } from "../../agent/tool.ts";
import { createTurnstile } from "../../lib/turnstile.ts";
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
  needs: Omit<ImageNeeds, "parser" | "serviceCalls"> & {
    settings: Pick<ToolSettings, "media">;
  } & ReaderNeeds,
): Media {
  const { image, speech, voice } = needs.settings.media;
  const parser = createParser();
  // A service's answer is held whole. It can take minutes, for which the byte budget should not be tied up.
  const serviceCalls = createTurnstile({ capacity: 16, perChat: 6 });
  return {
    ...createReader(parser, needs),
    parser,
    tools: [
      ...(speech ? [voiceTool(speech, voice, { ...needs, parser, serviceCalls })] : []),
      ...(image ? imageTools(image, { ...needs, parser, serviceCalls }) : []),
    ],
    close: async () => parser.close(),
  };
}
