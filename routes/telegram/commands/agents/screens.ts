import { clip } from "../../../../agent/text.ts";
import { findAgent, listAgents, type Agent } from "../../../../db/agents.ts";
import type { Button, Screen } from "../../../../db/outbox.ts";
import type { Language } from "../../../../db/schema.ts";
import { ALL_GROUPS, TOOL_GROUPS, type ToolGroup } from "../../../../tools/groups.ts";
import { button } from "../../buttons.ts";
import { inRows, ticked, type Action, type Response, type Visit } from "../../command.ts";
import { common } from "../../wording.ts";
import { words } from "./words.ts";

export const MAX_AGENTS = 30;
const SHOWN_LENGTH = 1500;

export function groupsOf({ tools }: Agent): ToolGroup[] {
  return ALL_GROUPS.filter((group) => TOOL_GROUPS[group].some((name) => tools?.includes(name) ?? true));
}

export function key(label: string, action: string, ...argument: (string | number)[]): Button {
  return button(label, "agents", action, argument.join(":"));
}

/** An action whose argument is the id of one of this scope's agents, and optionally a value after a colon. */
export function onAgent(
  run: (visit: Visit, agent: Agent, value: string) => Promise<Response> | Response,
): Action {
  return {
    permission: "configure",
    async run(visit, argument) {
      const [id, value = ""] = argument.split(":");
      const agent = await findAgent(visit.tx, visit.scope.id, Number(id));
      return agent ? run(visit, agent, value) : { toast: common[visit.language].gone };
    },
  };
}

export async function listScreen({ tx, scope, language }: Visit, activeId = scope.agent_id): Promise<Screen> {
  const w = words[language];
  const agents = await listAgents(tx, scope.id);
  const active = agents.find(({ id }) => id === activeId);
  return {
    title: w.title,
    text: `${w.intro}\n\n${w.active(active?.name ?? w.plain)}`,
    buttons: [
      ...inRows(
        agents.map(({ id, name }) => key(ticked(name, id === activeId), "show", id)),
        2,
      ),
      [key(w.create, "create"), ...(active ? [key(w.plain, "plain")] : [])],
    ],
  };
}

export function summary(agent: Agent, language: Language): string {
  const w = words[language];
  const tools = agent.tools
    ? groupsOf(agent)
        .map((group) => w.groups[group])
        .join(", ") || w.noTools
    : w.allTools;
  return `${agent.description}\n\n${w.model}: ${agent.model ?? w.chatsModel}\n${w.tools}: ${tools}`;
}

export function agentScreen(agent: Agent, language: Language, isActive: boolean): Screen {
  const w = words[language];
  const { id } = agent;
  return {
    title: ticked(agent.name, isActive),
    text: summary(agent, language),
    code: clip(agent.instructions, SHOWN_LENGTH),
    buttons: [
      isActive ? [] : [key(w.use, "use", id)],
      (["name", "description", "instructions"] as const).map((field) => key(w[field], "edit", id, field)),
      [key(w.model, "models", id), key(w.tools, "tools", id)],
      [key(w.share, "share", id), key(common[language].delete, "askDelete", id)],
      [key(common[language].back, "list")],
    ],
  };
}

export function show(visit: Visit, agent: Agent): Screen {
  return agentScreen(agent, visit.language, agent.id === visit.scope.agent_id);
}
