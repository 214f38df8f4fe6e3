/** The links that let someone in: the first owner's claim, and invites. */
import { addInvite, INVITE_DAYS, lockOwnership, takeInvite } from "../../../../db/access.ts";
import { enqueue } from "../../../../db/outbox.ts";
import { listOwners, updateScope } from "../../../../db/scopes.ts";
import { newSecret, sameSecret } from "../../../../db/vault.ts";
import type { Edge } from "../../../edge.ts";
import { deepLink, screenParcel, sealedParcel, type Response, type Visit } from "../../command.ts";
import { words } from "./words.ts";

/** Derived, so that every process shows the same one. It works only while there is no owner. */
const claimToken = (edge: Edge) => newSecret(edge.vault.sign("claim", edge.installationId));

export function claimLink(edge: Edge): Promise<string> {
  return deepLink(edge, "admin", claimToken(edge));
}

export async function invite({ tx, edge, place, language }: Visit): Promise<void> {
  const token = newSecret();
  await addInvite(tx, token);
  const text = words[language].invited(await deepLink(edge, "admin", token), INVITE_DAYS);
  await enqueue(tx, place, sealedParcel(edge.vault, screenParcel(text)));
}

export async function followLink(
  { tx, edge, scope, language, allowed }: Visit,
  token: string,
): Promise<Response> {
  const w = words[language];
  if (sameSecret(token, claimToken(edge))) {
    await lockOwnership(tx);
    if ((await listOwners(tx)).length === 0) {
      await updateScope(tx, scope.id, { is_owner: true, access: "allowed" });
      return { text: w.claimed };
    }
  }
  // Someone who is in already must not use up a link that was meant for another.
  if (allowed) return;
  // With a used link the visitor is a stranger like any other, and the owners are asked.
  if (!(await takeInvite(tx, token))) return;
  await updateScope(tx, scope.id, { access: "allowed" });
  return { text: w.welcome };
}
