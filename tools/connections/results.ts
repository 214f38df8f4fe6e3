import { clip, untrusted } from "../../agent/text.ts";
import { ToolError, type ToolResult } from "../../agent/tool.ts";
import type { CallToolResult } from "./mcp.ts";

/** Stores a file in the workspace and returns its path. */
type Save = (name: string, bytes: Buffer) => Promise<string>;

const MAX_LENGTH = 16_000;
const MAX_FILES = 10;
const MIN_SECRET_LENGTH = 6;

function nameFor(mimeType = "", uri = ""): string {
  const extension = /^\w+\/(?:x-)?([a-z\d]{2,5})\b/.exec(mimeType)?.[1] ?? "bin";
  return /[^/]+\.\w{1,5}$/.exec(uri.slice(-200))?.[0] ?? `result.${extension}`;
}

/** A server's result as the model gets it: marked, bounded, without credentials, and with files by path. */
export async function toResult(result: CallToolResult, secrets: string[], save: Save): Promise<ToolResult> {
  const lines: string[] = [];
  const pictures: string[] = [];
  let files = 0;

  async function keep(name: string, bytes: Buffer, isPicture = false): Promise<string> {
    if (++files > MAX_FILES) return "[A further file was left out.]";
    try {
      const path = await save(name, bytes);
      if (isPicture) pictures.push(path);
      return `[Saved as ${path}]`;
    } catch (error) {
      // The call has run, so its result must still reach the model.
      if (error instanceof ToolError) return `[A file could not be saved: ${error.message}]`;
      throw error;
    }
  }

  for (const part of result.content) {
    if (part.type === "text") lines.push(part.text);
    else if (part.type === "resource_link") lines.push(`[Resource ${part.name}: ${part.uri}]`);
    else if (part.type !== "resource") {
      lines.push(await keep(nameFor(part.mimeType), Buffer.from(part.data, "base64"), part.type === "image"));
    } else if ("text" in part.resource) lines.push(part.resource.text);
    else
      lines.push(
        await keep(
          nameFor(part.resource.mimeType, part.resource.uri),
          Buffer.from(part.resource.blob, "base64"),
        ),
      );
  }
  if (result.structuredContent && !result.content.some(({ type }) => type === "text")) {
    lines.push(JSON.stringify(result.structuredContent));
  }
  const text = secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .reduce((shown, secret) => shown.replaceAll(secret, "[secret]"), lines.join("\n"));
  const rest =
    text.length > MAX_LENGTH ? `\nThe whole result: ${await keep("result.txt", Buffer.from(text))}` : "";
  return {
    text: `${result.isError ? "Error:\n" : ""}${untrusted("connection", clip(text, MAX_LENGTH))}${rest}`,
    pictures,
    status: result.isError ? "error" : "result",
  };
}
