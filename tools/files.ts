import { posix } from "node:path";
import { z } from "zod";
import { defineTool, ToolError, type Tool, type ToolContext } from "../agent/tool.ts";
import { dataOf } from "../lib/file-data.ts";
import type { TextCache } from "./cache.ts";
import { MAX_READ_BYTES, type Reader } from "./documents/reader.ts";
import { offsetArgument, page } from "./paging.ts";
import type { Workspaces } from "./workspace/index.ts";
import { MOUNT } from "./workspace/paths.ts";
import type { Survey } from "./workspace/survey.ts";

function listingOf({ files, others }: Survey): string {
  const describe = (path: string) =>
    path.endsWith("/") ? "not listed: too deep, or too many files" : "not a file that can be read";
  return [
    ...others.map((path) => `${path} (${describe(path)})`).sort(),
    ...files.map(({ path, size }) => `${path} (${size} bytes)`).sort(),
  ].join("\n");
}

const isRoot = (path: unknown) => typeof path === "string" && posix.resolve(MOUNT, path) === MOUNT;

export function fileTools({
  workspaces,
  media,
  cache,
}: {
  workspaces: Workspaces;
  media: Reader;
  cache: TextCache;
}): Tool[] {
  /** A first page is always fresh; later ones in the turn come from the same walk, so that offsets hold. */
  async function list(offset: number, { scope, claim, signal }: ToolContext): Promise<string> {
    const key = `listing:${claim.id}`;
    const listing = (offset > 0 && cache.get(scope.id, key)) || listingOf(await workspaces.survey(scope.id));
    cache.set(scope.id, key, listing, signal);
    return listing ? page("file", listing, offset) : "The workspace is empty.";
  }

  return [
    defineTool({
      name: "read_file",
      description: "Read a workspace file: text, PDF, docx or picture. Path . lists the files.",
      effect: "read",
      schema: z.object({ path: z.string(), offset: offsetArgument }),
      keepsOrder: ({ path }) => isRoot(path),
      async run({ path, offset }, context) {
        const { scope, signal } = context;
        if (isRoot(path)) return list(offset, context);
        await using file = await workspaces.open(scope.id, path, MAX_READ_BYTES);
        if (file.size === 0) return "The file is empty.";
        const content = await media.read(scope.id, file, signal);
        if (content.kind === "text") return page("file", content.text, offset);
        if (content.kind === "picture") return { text: "The picture follows.", pictures: [path] };
        throw new ToolError(`It is a binary file of ${file.size} bytes, which only code can read.`);
      },
    }),
    defineTool({
      name: "write_file",
      description: "Write a text file in the workspace, replacing any there.",
      effect: "external",
      acknowledges: true,
      schema: z.object({ path: z.string(), content: z.string() }),
      async run({ path, content }, { claim }) {
        return `Wrote ${await workspaces.write(claim, path, dataOf(Buffer.from(content)))}.`;
      },
    }),
  ];
}
