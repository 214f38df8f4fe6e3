/** Showing a hook's URL and secret, to the one person who may see them. */
import { findHook, type Automation } from "../../db/automations.ts";
import { enqueue, type Parcel } from "../../db/outbox.ts";
import type { Language } from "../../db/schema.ts";
import { scopeById, type Scope } from "../../db/scopes.ts";
import { sameSecret } from "../../db/vault.ts";
import type { Edge } from "../edge.ts";
import { actorFor } from "../telegram/actor.ts";
import { deepLink, screenParcel, sealedParcel, type Response, type Visit } from "../telegram/command.ts";
import { words } from "./wording.ts";

const tokenOf = ({ vault }: Edge, id: number) => `${id}-${vault.sign("hook link", String(id)).slice(0, 24)}`;

function secretParcel({ vault, settings }: Edge, hook: Automation, language: Language): Parcel {
  const { noSecret, address, notPublic } = words[language];
  if (!hook.secret) return screenParcel(noSecret);
  const secret = vault.open(hook.secret);
  const header = hook.header ? `${hook.header}: ${secret}` : `Authorization: Bearer ${secret}`;
  const url = `${settings.baseUrl}/automations/${hook.id}/hook`;
  const code = `curl ${url} -H '${header}' -H 'Content-Type: application/json' -d '{"text":"Hello"}'`;
  const text = settings.publicUrl ? address : `${notPublic}\n\n${address}`;
  return sealedParcel(vault, screenParcel({ title: hook.name, text, code }));
}

/** In a DM the secret itself, and in a group a link that leads the creator to it. */
export async function addressParcel(
  edge: Edge,
  scope: Scope,
  hook: Automation,
  language: Language,
): Promise<Parcel> {
  if (scope.kind !== "group") return secretParcel(edge, hook, language);
  const { inPrivate, openLink } = words[language];
  const url = await deepLink(edge, "automations", tokenOf(edge, hook.id));
  return screenParcel({ text: inPrivate(hook.name), buttons: [[{ label: openLink, url }]] });
}

export async function followLink(visit: Visit, token: string): Promise<Response> {
  const { edge, tx, senderId, place, language } = visit;
  const id = Number.parseInt(token);
  const hook = sameSecret(token, tokenOf(edge, id)) && id > 0 ? await findHook(tx, id) : undefined;
  const group = hook?.creator_id === senderId ? await scopeById(tx, hook.scope_id) : undefined;
  if (!hook || !group || !(await actorFor(edge.telegram, group.chat_id, senderId, false).isAdmin()))
    return { text: words[language].notYours };
  await enqueue(tx, place, secretParcel(edge, hook, language));
  return { text: words[language].resultsGoTo(group.title) };
}
