import type { Tool } from "../../agent/tool.ts";
import type { ToolSettings } from "../settings.ts";
import { fetchTool, type FetchNeeds } from "./fetch.ts";
import { createGuardedFetch } from "./guarded-fetch.ts";
import { searchTool } from "./search.ts";
import { proxiedFetch, youtubeTool } from "./youtube.ts";

export function webTools(
  needs: FetchNeeds & { settings: Pick<ToolSettings, "web">; web?: typeof fetch },
): Tool[] {
  const { search, allowedPrivateHosts, youtubeProxy } = needs.settings.web;
  const guardedFetch = needs.web ?? createGuardedFetch(allowedPrivateHosts);
  return [
    ...(search ? [searchTool(search, needs.web)] : []),
    fetchTool(guardedFetch, needs),
    youtubeTool(youtubeProxy ? proxiedFetch(youtubeProxy) : guardedFetch, needs),
  ];
}
