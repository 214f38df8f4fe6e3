import type { Logger } from "pino";
import { z } from "zod";
import type { Endpoint } from "../../agent/endpoint.ts";
import { classify } from "../../agent/model-error.ts";
import { shorten, untrusted } from "../../agent/text.ts";
import { defineTool, ToolError, type Tool, type ToolContext, type ToolResult } from "../../agent/tool.ts";
import { COPIES_IN_A_REQUEST, MIB, type ByteBudget } from "../../lib/byte-budget.ts";
import { dataOf, readAll, sliceOf, type FileData } from "../../lib/file-data.ts";
import type { Spools } from "../../lib/spool.ts";
import type { Turnstile } from "../../lib/turnstile.ts";
import type { Parser } from "../documents/parser.ts";
import type { Picture } from "../documents/picture.ts";
import { MAX_READ_BYTES } from "../documents/reader.ts";
import type { OutgoingFiles } from "../outgoing-files.ts";
import { fileParcel } from "../sending.ts";
import type { ToolSettings } from "../settings.ts";
import type { Workspaces } from "../workspace/index.ts";
import { createPainter, type Drawing } from "./drawing.ts";

const MAX_SOURCES = 16;
const SOURCE_SIDE = 2048;
const MAX_SOURCES_BYTES = 32 * MIB;

export interface ImageNeeds {
  parser: Parser;
  workspaces: Workspaces;
  log: Logger;
  outgoing: OutgoingFiles;
  bytes: ByteBudget;
  spools: Spools;
  serviceCalls: Turnstile;
  settings: Pick<ToolSettings, "web">;
}

export function imageTools(endpoint: Endpoint, needs: ImageNeeds): Tool[] {
  const { parser, workspaces, outgoing, log, settings } = needs;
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

  async function deliver(drawing: Drawing, { claim, signal }: ToolContext): Promise<ToolResult> {
    using _turn = await needs.serviceCalls.enter(claim.scope_id, 1, signal);
    const { bytes, type, tokens } = await paint(drawing, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      throw explain(error);
    });
    const name = `image-${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}.${type}`;
    const data = dataOf(bytes);
    // It is paid for, so a full workspace must not keep it from the chat.
    const saved = await workspaces.save(claim, name, data).then(
      (path) => `saved as ${path}`,
      (error: unknown) => `not saved. ${error instanceof ToolError ? error.message : ""}`,
    );
    const parcel = fileParcel(name, data.size, await outgoing.store(claim, data, signal));
    return { text: `Sent to the chat, and ${saved}`, outbox: [parcel], tokens };
  }

  async function shrink(path: string, { scope, signal }: ToolContext): Promise<Picture> {
    await using data = await workspaces.open(scope.id, path, MAX_READ_BYTES);
    const options = { side: SOURCE_SIDE, keepAlpha: true };
    return await parser
      .run(scope.id, { task: "shrinkPicture", data, options }, signal)
      .catch((error: Error) => Promise.reject(new ToolError(`${path}: ${error.message}`)));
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
        // They wait on disk until their size is known and there is room for them.
        await using spool = needs.spools.create(scope.id);
        const shrunk: { type: Picture["type"]; data: FileData }[] = [];
        for (const path of images) {
          const { type, bytes } = await shrink(path, context);
          shrunk.push({ type, data: sliceOf(spool, spool.size, bytes.length) });
          await spool.append(bytes);
          if (spool.size > MAX_SOURCES_BYTES)
            throw new ToolError("The pictures are too large together. Use fewer.");
        }
        using _share = await needs.bytes.take(scope.id, spool.size * COPIES_IN_A_REQUEST, signal);
        const sources = await Promise.all(
          shrunk.map(async ({ type, data }) => ({ type, bytes: await readAll(data) })),
        );
        return await deliver({ ...drawing, sources }, context);
      },
    }),
  ];
}
