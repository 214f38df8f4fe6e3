import { deleteAgent, updateAgent, type Agent } from "../../../../db/agents.ts";
import type { Screen } from "../../../../db/outbox.ts";
import { updateScope } from "../../../../db/scopes.ts";
import { ALL_GROUPS, TOOL_GROUPS } from "../../../../tools/groups.ts";
import { confirm, inRows, ticked, type Command, type Visit } from "../../command.ts";
import { common } from "../../wording.ts";
import { modelButtons, modelsNote, pickedModel } from "../models.ts";
import { dialogueActions, readUpload } from "./dialogue.ts";
import { groupsOf, key, listScreen, onAgent, show } from "./screens.ts";
import { preview, sharingActions } from "./sharing.ts";
import { words } from "./words.ts";

async function activate(visit: Visit, id: number | null): Promise<Screen> {
  await updateScope(visit.tx, visit.scope.id, { agent_id: id });
  return listScreen(visit, id);
}

function toolsScreen({ language }: Visit, agent: Agent): Screen {
  const on = groupsOf(agent);
  const switches = ALL_GROUPS.map((group) =>
    key(ticked(words[language].groups[group], on.includes(group)), "tool", agent.id, group),
  );
  return {
    title: `${agent.name}: ${words[language].tools}`,
    text: "",
    buttons: [...inRows(switches, 2), [key(common[language].back, "show", agent.id)]],
  };
}

export const agents: Command = {
  name: "agents",
  about: { en: "Create, switch and share agents", ru: "Агенты: создать, выбрать, поделиться" },
  run: (visit) => listScreen(visit),
  link: preview,
  work: readUpload,
  actions: {
    ...dialogueActions,
    ...sharingActions,
    list: { run: (visit) => listScreen(visit) },
    show: { ...onAgent(show), permission: "use" },
    use: onAgent((visit, { id }) => activate(visit, id)),
    plain: { permission: "configure", run: (visit) => activate(visit, null) },
    models: onAgent(({ edge, language }, { id, name, model }) => ({
      title: `${name}: ${words[language].model}`,
      text: modelsNote(edge.models, language),
      buttons: [
        [key(ticked(words[language].chatsModel, !model), "model", id)],
        ...modelButtons(edge.models, model, (label, picked) => key(label, "model", id, picked)),
      ],
    })),
    model: onAgent(async (visit, agent, picked) =>
      show(visit, await updateAgent(visit.tx, agent, { model: pickedModel(visit.edge.models, picked) })),
    ),
    tools: onAgent(toolsScreen),
    tool: onAgent(async (visit, agent, switched) => {
      const on = ALL_GROUPS.filter((group) => groupsOf(agent).includes(group) !== (group === switched));
      const tools = on.length === ALL_GROUPS.length ? null : on.flatMap((group) => TOOL_GROUPS[group]);
      return toolsScreen(visit, await updateAgent(visit.tx, agent, { tools }));
    }),
    askDelete: onAgent((visit, { id, name }) =>
      confirm(
        visit,
        words[visit.language].sure(name),
        key(common[visit.language].delete, "delete", id),
        key("", "show", id),
      ),
    ),
    delete: onAgent(async (visit, agent) => {
      await deleteAgent(visit.tx, agent);
      return listScreen(visit);
    }),
  },
};
