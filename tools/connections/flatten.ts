import type { CallToolResult } from "./mcp.ts";

/** Where the parts of a tool's result lie in one run of bytes: first its text, then each file. */
export interface Layout {
  isError: boolean;
  textSize: number;
  files: { name: string; size: number; isPicture: boolean }[];
  filesLeftOut: number;
}

const MAX_FILES = 10;

function nameFor(mimeType = "", uri = ""): string {
  const extension = /^\w+\/(?:x-)?([a-z\d]{2,5})\b/.exec(mimeType)?.[1] ?? "bin";
  return /[^/]+\.\w{1,5}$/.exec(uri.slice(-200))?.[0] ?? `result.${extension}`;
}

export function flatten(result: CallToolResult): { layout: Layout; output: Buffer } {
  const lines: string[] = [];
  const files: { name: string; base64: string; isPicture: boolean }[] = [];
  for (const part of result.content) {
    if (part.type === "text") lines.push(part.text);
    else if (part.type === "resource_link") lines.push(`[Resource ${part.name}: ${part.uri}]`);
    else if (part.type !== "resource")
      files.push({ name: nameFor(part.mimeType), base64: part.data, isPicture: part.type === "image" });
    else if ("text" in part.resource) lines.push(part.resource.text);
    else {
      const { mimeType, uri, blob } = part.resource;
      files.push({ name: nameFor(mimeType, uri), base64: blob, isPicture: false });
    }
  }
  if (result.structuredContent && !result.content.some(({ type }) => type === "text"))
    lines.push(JSON.stringify(result.structuredContent));

  const text = Buffer.from(lines.join("\n"));
  const kept = files
    .slice(0, MAX_FILES)
    .map((file) => ({ ...file, bytes: Buffer.from(file.base64, "base64") }));
  return {
    layout: {
      isError: !!result.isError,
      textSize: text.length,
      files: kept.map(({ name, bytes, isPicture }) => ({ name, size: bytes.length, isPicture })),
      filesLeftOut: files.length - kept.length,
    },
    output: kept.length > 0 ? Buffer.concat([text, ...kept.map(({ bytes }) => bytes)]) : text,
  };
}
