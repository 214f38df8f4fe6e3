import { z } from "zod";
import { defineTool, ToolError, type Tool, type ToolContext } from "../../agent/tool.ts";
import { STREAM_BYTES, type ByteBudget } from "../../lib/byte-budget.ts";
import type { Spools } from "../../lib/spool.ts";
import type { TextCache } from "../cache.ts";
import type { Parser } from "../documents/parser.ts";
import { offsetArgument, page } from "../paging.ts";
import type { Workspaces } from "../workspace/index.ts";
import { download } from "./download.ts";

/** People and models leave the scheme out. */
export function withScheme(url: string): string {
  return /^[a-z][a-z\d+-]*:(?!\d)/i.test(url) ? url : `https://${url}`;
}

export interface FetchNeeds {
  spools: Spools;
  media: { parser: Parser };
  workspaces: Workspaces;
  bytes: ByteBudget;
  cache: TextCache;
}

export function fetchTool(guardedFetch: typeof fetch, needs: FetchNeeds): Tool {
  const { workspaces, cache } = needs;
  const { parser } = needs.media;
  const fetchFor = (scopeId: number, url: string, signal: AbortSignal) =>
    download(guardedFetch, url, (body) => needs.spools.of(scopeId, body), signal);

  async function save(url: string, path: string, { scope, claim, signal }: ToolContext): Promise<string> {
    using _share = await needs.bytes.take(scope.id, STREAM_BYTES, signal);
    await using file = (await fetchFor(scope.id, url, signal)).file;
    return `Saved ${file.size} bytes as ${await workspaces.write(claim, path, file)}`;
  }

  async function read(url: string, { scope, signal }: ToolContext): Promise<string> {
    using _share = await needs.bytes.take(scope.id, STREAM_BYTES, signal);
    const { file, ...web } = await fetchFor(scope.id, url, signal);
    await using data = file;
    const content = await parser.run(scope.id, { task: "extract", data, options: { web } }, signal);
    if (content.kind !== "text") {
      const what = content.kind === "picture" ? "a picture" : "a binary file";
      throw new ToolError(`It is ${what} of ${data.size} bytes. Download it with save_as.`);
    }
    return web.url === URL.parse(url)?.href ? content.text : `[From ${web.url}]\n${content.text}`;
  }

  return defineTool({
    name: "web_fetch",
    description: "Read a web page, PDF or other text at a URL.",
    effect: "read",
    keepsOrder: ({ save_as }) => !!save_as,
    prepare: parser.warm,
    schema: z.object({
      url: z.string().trim().min(1).max(8000).transform(withScheme),
      offset: offsetArgument,
      save_as: z.string().optional().describe("Download to this workspace path instead"),
    }),
    async run({ url, offset, save_as }, context) {
      const { scope, grants, signal } = context;
      if (save_as) {
        // Saving can replace a file, which a turn that was granted only reading must not do.
        if (!["write_file", "python", "shell_exec"].some(grants)) {
          throw new ToolError("You may not write workspace files here.");
        }
        return save(url, save_as, context);
      }
      // A first page is always fresh; later ones come from the same copy, so that offsets hold.
      const kept = offset > 0 ? cache.get(scope.id, `page:${url}`) : undefined;
      const text = kept ?? (await read(url, context));
      cache.set(scope.id, `page:${url}`, text, signal);
      return page("web page", text, offset);
    },
  });
}
