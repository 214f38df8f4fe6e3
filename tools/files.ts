import { posix } from "node:path";
import { z } from "zod";
import { defineTool, ToolError, type Tool } from "../agent/tool.ts";
import { MAX_READ_BYTES, type Reader } from "./documents/reader.ts";
import { offsetArgument, page } from "./paging.ts";
import type { Workspaces } from "./workspace/index.ts";
import { MOUNT } from "./workspace/paths.ts";

export function fileTools({ workspaces, media }: { workspaces: Workspaces; media: Reader }): Tool[] {
  return [
    defineTool({
      name: "read_file",
      description: "Read a workspace file: text, PDF, docx or picture. Path . lists the files.",
      effect: "read",
      schema: z.object({ path: z.string(), offset: offsetArgument }),
      async run({ path, offset }, { scope, signal }) {
        if (posix.resolve(MOUNT, path) === MOUNT) {
          const lines = (await workspaces.survey(scope.id)).files.map(
            (file) => `${file.path} (${file.size} bytes)`,
          );
          return lines.length > 0 ? page("file", lines.sort().join("\n"), offset) : "The workspace is empty.";
        }
        const bytes = await workspaces.read(scope.id, path, MAX_READ_BYTES);
        if (bytes.length === 0) return "The file is empty.";
        const content = await media.read(scope.id, bytes, signal);
        if (content.kind === "text") return page("file", content.text, offset);
        if (content.kind === "picture") return { text: "The picture follows.", pictures: [path] };
        throw new ToolError(`It is a binary file of ${bytes.length} bytes, which only code can read.`);
      },
    }),
    defineTool({
      name: "write_file",
      description: "Write a text file in the workspace, replacing any there.",
      effect: "external",
      acknowledges: true,
      schema: z.object({ path: z.string(), content: z.string() }),
      async run({ path, content }, { scope }) {
        return `Wrote ${await workspaces.write(scope.id, path, Buffer.from(content))}.`;
      },
    }),
  ];
}
