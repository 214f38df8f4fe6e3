import { posix } from "node:path";
import { z } from "zod";
import { afterReasoning } from "../agent/reply/stray-tags.ts";
import { defineTool, messageParcel, ToolError, type Tool, type ToolContext } from "../agent/tool.ts";
import type { Parcel } from "../db/outbox.ts";
import type { FileData } from "../lib/file-data.ts";
import { TOOL_GROUPS } from "./groups.ts";
import type { OutgoingFiles } from "./outgoing-files.ts";
import type { Workspaces } from "./workspace/index.ts";

const MAX_FILES = 10;
const MAX_FILE_BYTES = 50 * 10 ** 6;
const MAX_PHOTO_BYTES = 10 * 10 ** 6;
const MAX_TEXT_LENGTH = 200_000;
const NO_ROOM =
  "There is no room on disk to queue that much. Send one file at a time, once earlier ones have arrived.";

/** The turn reads `final` itself, so no value of it is a reason to refuse the message. */
export const finalFlag = z.preprocess((value) => value === true, z.boolean()).describe("true ends your turn");

/** The outbox item for a file that has been stored for sending. */
export function fileParcel(path: string, size: number, fileId: number): Parcel {
  const isPhoto = /\.(png|jpe?g|webp)$/i.test(path) && size <= MAX_PHOTO_BYTES;
  return { kind: "file", as: isPhoto ? "photo" : "document", name: posix.basename(path), fileId };
}

export function sendMessageTool({
  workspaces,
  outgoing,
}: {
  workspaces: Workspaces;
  outgoing: OutgoingFiles;
}): Tool {
  /** All are opened and measured before the first is copied, so that a refusal leaves nothing behind. */
  async function attach(paths: string[], { scope, claim, signal }: ToolContext): Promise<Parcel[]> {
    await using opened = new AsyncDisposableStack();
    const files: { path: string; data: FileData }[] = [];
    for (const path of paths) {
      const data = opened.use(await workspaces.open(scope.id, path, MAX_FILE_BYTES));
      if (data.size === 0) throw new ToolError(`${path} is empty, and empty files cannot be sent.`);
      files.push({ path, data });
    }
    const sizes = files.map(({ data }) => data.size);
    if (!(await outgoing.hasRoom(scope.id, sizes))) throw new ToolError(NO_ROOM);
    const parcels: Parcel[] = [];
    for (const { path, data } of files)
      parcels.push(fileParcel(path, data.size, await outgoing.store(claim, data, signal)));
    return parcels;
  }

  const tool = defineTool({
    name: "send_message",
    description: "Send a message to the chat.",
    effect: "send",
    schema: z.object({
      text: z.string().max(MAX_TEXT_LENGTH).default("").describe("Markdown"),
      final: finalFlag.optional(),
      files: z.array(z.string()).max(MAX_FILES).optional().describe("Workspace paths to attach"),
    }),
    async run({ text: written, files = [] }, context) {
      const { limits, grants } = context;
      const text = afterReasoning(written);
      if (!text.trim() && files.length === 0)
        throw new ToolError("The text is empty. Put the message in `text`.");
      // Attaching is a way of reading, which a turn that was granted no file tool must not have.
      if (files.length > 0 && ![...TOOL_GROUPS.files, ...TOOL_GROUPS.code].some(grants)) {
        throw new ToolError("You may not send workspace files here.");
      }
      const outbox = files.length > 0 ? await attach(files, context) : [];
      if (text.trim()) outbox.push(messageParcel(text, limits));
      return { text: "Sent.", outbox, said: [text, ...files].join("\n").trim() };
    },
  });
  // Asked for, but not insisted on.
  return { ...tool, parameters: { ...tool.parameters, required: ["text", "final"] } };
}
