import { posix } from "node:path";
import { z } from "zod";
import { afterReasoning } from "../agent/reply/stray-tags.ts";
import { defineTool, messageParcel, ToolError, type Tool } from "../agent/tool.ts";
import type { Parcel } from "../db/outbox.ts";
import { TOOL_GROUPS } from "./groups.ts";
import type { Workspaces } from "./workspace/index.ts";

const MAX_FILES = 10;
const MAX_FILE_BYTES = 50 * 10 ** 6;
const MAX_PHOTO_BYTES = 10 * 10 ** 6;
const MAX_TEXT_LENGTH = 200_000;

/** The turn reads `final` itself, so no value of it is a reason to refuse the message. */
export const finalFlag = z.preprocess((value) => value === true, z.boolean()).describe("true ends your turn");

/** A snapshot of a file for the outbox. */
export function fileParcel(path: string, bytes: Buffer): Parcel {
  const isPhoto = /\.(png|jpe?g|webp)$/i.test(path) && bytes.length <= MAX_PHOTO_BYTES;
  return { kind: "file", as: isPhoto ? "photo" : "document", name: posix.basename(path), bytes };
}

export function sendMessageTool({ workspaces }: { workspaces: Workspaces }): Tool {
  const tool = defineTool({
    name: "send_message",
    description: "Send a message to the chat.",
    effect: "send",
    schema: z.object({
      text: z.string().max(MAX_TEXT_LENGTH).default("").describe("Markdown"),
      final: finalFlag.optional(),
      files: z.array(z.string()).max(MAX_FILES).optional().describe("Workspace paths to attach"),
    }),
    async run({ text: written, files = [] }, { scope, limits, grants }) {
      const text = afterReasoning(written);
      if (!text.trim() && files.length === 0)
        throw new ToolError("The text is empty. Put the message in `text`.");
      // Attaching is a way of reading, which a turn that was granted no file tool must not have.
      if (files.length > 0 && ![...TOOL_GROUPS.files, ...TOOL_GROUPS.code].some(grants)) {
        throw new ToolError("You may not send workspace files here.");
      }
      const outbox: Parcel[] = [];
      for (const path of files) {
        const bytes = await workspaces.read(scope.id, path, MAX_FILE_BYTES);
        if (bytes.length === 0) throw new ToolError(`${path} is empty, and empty files cannot be sent.`);
        outbox.push(fileParcel(path, bytes));
      }
      if (text.trim()) outbox.push(messageParcel(text, limits));
      return { text: "Sent.", outbox, said: [text, ...files].join("\n").trim() };
    },
  });
  // Asked for, but not insisted on.
  return { ...tool, parameters: { ...tool.parameters, required: ["text", "final"] } };
}
