import type { Logger } from "pino";
import { z } from "zod";
import type { Endpoint } from "../../agent/endpoint.ts";
import { classify } from "../../agent/model-error.ts";
import { shorten, untrusted } from "../../agent/text.ts";
import { defineTool, ToolError, type Tool, type ToolContext, type ToolResult } from "../../agent/tool.ts";
import type { Parser } from "../documents/parser.ts";
import type { Picture } from "../documents/picture.ts";
import { MAX_READ_BYTES } from "../documents/reader.ts";
import { fileParcel } from "../sending.ts";
import type { ToolSettings } from "../settings.ts";
import type { Workspaces } from "../workspace/index.ts";
import { createPainter, type Drawing } from "./drawing.ts";

const MAX_SOURCES = 16;
const SOURCE_SIDE = 2048;

interface Needs {
  parser: Parser;
  workspaces: Workspaces;
  log: Logger;
  settings: Pick<ToolSettings, "web">;
}

export function imageTools(endpoint: Endpoint, { parser, workspaces, log, settings }: Needs): Tool[] {
  const paint = createPainter(endpoint, settings.web.allowedPrivateHosts);

  function explain(error: unknown): ToolError {
    if (error instanceof ToolError) return error;
    const failure = classify(error);
    log.warn({ err: failure }, "picture service failed");
    // Other failures are the operator's business, and their words may quote the key or the account.
    if (failure.kind !== "refused") return new ToolError("The picture service is not available just now.");
    const words = (error as Error).message;
    const reason = shorten(endpoint.apiKey ? words.replaceAll(endpoint.apiKey, "") : words, 400);
    return new ToolError(`The picture service refused.\n${untrusted("refusal", reason)}`);
  }

  async function deliver(drawing: Drawing, { scope, signal }: ToolContext): Promise<ToolResult> {
    const { bytes, type, tokens } = await paint(drawing, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      throw explain(error);
    });
    const name = `image-${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}.${type}`;
    // It is paid for, so a full workspace must not keep it from the chat.
    const saved = await workspaces.save(scope.id, name, bytes).then(
      (path) => `saved as ${path}`,
      (error: unknown) => `not saved. ${error instanceof ToolError ? error.message : ""}`,
    );
    return { text: `Sent to the chat, and ${saved}`, outbox: [fileParcel(name, bytes)], tokens };
  }

  const traits = { effect: "external", acknowledges: true, paid: true } as const;
  const prompt = z.string().trim().min(1).max(32_000);
  const size = z
    .string()
    .regex(/^(auto|\d{3,4}x\d{3,4})$/, "Write it like 1024x1024")
    .optional();
  return [
    defineTool({
      ...traits,
      name: "generate_image",
      description: "Make a picture and send it to the chat.",
      schema: z.object({ prompt, size: size.describe("1024x1024, 1536x1024 or 1024x1536") }),
      run: deliver,
    }),
    defineTool({
      ...traits,
      name: "edit_image",
      description: "Change or combine pictures and send the result to the chat.",
      schema: z.object({
        prompt,
        images: z.array(z.string()).min(1).max(MAX_SOURCES).describe("Workspace paths"),
        size,
      }),
      async run({ images, ...drawing }, context) {
        const { scope, signal } = context;
        const sources: Picture[] = [];
        for (const path of images) {
          const bytes = await workspaces.read(scope.id, path, MAX_READ_BYTES);
          const shrinking = parser.run(
            scope.id,
            "shrinkPicture",
            { bytes, side: SOURCE_SIDE, keepAlpha: true },
            signal,
          );
          sources.push(
            await shrinking.catch((error: Error) =>
              Promise.reject(new ToolError(`${path}: ${error.message}`)),
            ),
          );
        }
        return deliver({ ...drawing, sources }, context);
      },
    }),
  ];
}
