import { hash, randomBytes } from "node:crypto";
import { addAgent, findSharedAgent, updateAgent, type Agent } from "../../../../db/agents.ts";
import type { Screen } from "../../../../db/outbox.ts";
import { deepLink, type Action, type Response, type Visit } from "../../command.ts";
import { common } from "../../wording.ts";
import { offeredModel } from "../models.ts";
import { isFull } from "./dialogue.ts";
import { key, onAgent, show, summary } from "./screens.ts";
import { words } from "./words.ts";

/** The receiver gets the version that they read, even if the sharer edits it meanwhile. */
const versionOf = (agent: Agent) => hash("sha256", JSON.stringify(agent), "base64url").slice(0, 12);

function previewOf({ language }: Visit, agent: Agent): Screen {
  const w = words[language];
  return {
    title: agent.name,
    text: `${w.preview}\n\n${summary(agent, language)}`,
    code: agent.instructions,
    buttons: [[key(w.add, "add", agent.share_token ?? "", versionOf(agent))]],
  };
}

export async function preview(visit: Visit, token: string): Promise<Response> {
  if (!visit.allowed) return;
  const agent = await findSharedAgent(visit.tx, token);
  return agent ? previewOf(visit, agent) : { text: words[visit.language].deadLink };
}

export const sharingActions: Record<string, Action> = {
  share: onAgent(async ({ tx, edge, language }, agent) => {
    const token = agent.share_token ?? randomBytes(15).toString("base64url");
    await updateAgent(tx, agent, { share_token: token });
    const w = words[language];
    return {
      title: agent.name,
      text: w.link(await deepLink(edge, "agents", token)),
      buttons: [[key(w.unshare, "unshare", agent.id), key(common[language].back, "show", agent.id)]],
    };
  }),
  unshare: onAgent(async (visit, agent) =>
    show(visit, await updateAgent(visit.tx, agent, { share_token: null })),
  ),
  add: {
    permission: "configure",
    async run(visit, argument) {
      const [token = "", version] = argument.split(":");
      const shared = await findSharedAgent(visit.tx, token);
      if (!shared) return { text: words[visit.language].deadLink };
      if (versionOf(shared) !== version) return previewOf(visit, shared);
      const copy = { ...shared, model: offeredModel(visit.edge.models, shared.model) ?? null };
      return (await isFull(visit)) ?? show(visit, await addAgent(visit.tx, visit.scope.id, copy));
    },
  },
};
