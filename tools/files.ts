import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { offsetArgument, page } from "./paging.ts";
import { decodeText } from "./text.ts";
import type { Workspaces } from "./workspace/index.ts";

const MAX_READ_BYTES = 50 * 2 ** 20;

export function fileTools({ workspaces }: { workspaces: Workspaces }): Tool[] {
  return [
    defineTool({
      name: "read_file",
      description: "Read a workspace file: text, PDF, docx, picture or audio.",
      effect: "read",
      schema: z.object({ path: z.string(), offset: offsetArgument }),
      async run({ path, offset }, { scope }) {
        return page("file", await decodeText(await workspaces.read(scope.id, path, MAX_READ_BYTES)), offset);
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
