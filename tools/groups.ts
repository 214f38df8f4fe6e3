/** The tools that an agent or automation with a subset can be granted, by purpose. */
export const TOOL_GROUPS = {
  web: ["web_search", "web_fetch", "youtube_get_transcript"],
  files: ["read_file", "write_file"],
  code: ["shell_exec", "python"],
  pictures: ["generate_image", "edit_image"],
  voice: ["send_voice"],
  memory: ["remember", "recall", "forget", "search_history"],
  skills: ["read_skill"],
  automations: ["create_automation", "list_automations", "update_automation", "delete_automation"],
  connections: ["connections"],
};

export type ToolGroup = keyof typeof TOOL_GROUPS;
export const ALL_GROUPS = Object.keys(TOOL_GROUPS) as ToolGroup[];
