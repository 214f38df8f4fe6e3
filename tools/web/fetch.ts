import { z } from "zod";
import { defineTool, ToolError, type Tool } from "../../agent/tool.ts";
import { createCache } from "../cache.ts";
import type { Parser } from "../documents/parser.ts";
import { offsetArgument, page } from "../paging.ts";
import type { Workspaces } from "../workspace/index.ts";
import { download } from "./download.ts";

/** People and models leave the scheme out. */
export function withScheme(url: string): string {
  return /^[a-z][a-z\d+-]*:(?!\d)/i.test(url) ? url : `https://${url}`;
}

export function fetchTool(guardedFetch: typeof fetch, parser: Parser, workspaces: Workspaces): Tool {
  const pages = createCache();
  return defineTool({
    name: "web_fetch",
    description: "Read a web page, PDF or other text at a URL.",
    effect: "read",
    prepare: parser.warm,
    schema: z.object({
      url: z.string().trim().min(1).max(8000).transform(withScheme),
      offset: offsetArgument,
      save_as: z.string().optional().describe("Download to this workspace path instead"),
    }),
    async run({ url, offset, save_as }, { scope, grants, signal }) {
      if (save_as) {
        // Saving can replace a file, which a turn that was granted only reading must not do.
        if (!["write_file", "python", "shell_exec"].some(grants)) {
          throw new ToolError("You may not write workspace files here.");
        }
        const { bytes } = await download(guardedFetch, url, signal);
        return `Saved ${bytes.length} bytes as ${await workspaces.write(scope.id, save_as, bytes)}`;
      }
      // A first page is always fresh; later ones come from the same copy, so that offsets hold.
      const key = `${scope.id}:${url}`;
      let text = offset > 0 ? pages.get(key) : undefined;
      if (text === undefined) {
        const { bytes, ...web } = await download(guardedFetch, url, signal);
        const content = await parser.run(scope.id, "extract", { bytes, web }, signal);
        if (content.kind !== "text") {
          const what = content.kind === "picture" ? "a picture" : "a binary file";
          throw new ToolError(`It is ${what} of ${bytes.length} bytes. Download it with save_as.`);
        }
        text = web.url === URL.parse(url)?.href ? content.text : `[From ${web.url}]\n${content.text}`;
        pages.set(key, text);
      }
      return page("web page", text, offset);
    },
  });
}
