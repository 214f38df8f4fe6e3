import type { Tool } from "../../agent/tool.ts";
import type { Parser } from "../documents/parser.ts";
import type { ToolSettings } from "../settings.ts";
import type { Workspaces } from "../workspace/index.ts";
import { fetchTool } from "./fetch.ts";
import { createGuardedFetch } from "./guarded-fetch.ts";
import { searchTool } from "./search.ts";
import { proxiedFetch, youtubeTool } from "./youtube.ts";

export function webTools(needs: {
  settings: Pick<ToolSettings, "web">;
  media: { parser: Parser };
  workspaces: Workspaces;
  web?: typeof fetch;
}): Tool[] {
  const { search, allowedPrivateHosts, youtubeProxy } = needs.settings.web;
  const guardedFetch = needs.web ?? createGuardedFetch(allowedPrivateHosts);
  return [
    ...(search ? [searchTool(search, needs.web)] : []),
    fetchTool(guardedFetch, needs.media.parser, needs.workspaces),
    youtubeTool(youtubeProxy ? proxiedFetch(youtubeProxy) : guardedFetch),
  ];
}
