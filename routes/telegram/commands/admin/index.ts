import { accountFor } from "../../../../agent/quota.ts";
import { shorten } from "../../../../agent/text.ts";
import { scopesBusyFor, scopesWithAccess } from "../../../../db/access.ts";
import { countWithAccess } from "../../../../db/counts.ts";
import { listFailures, retryFailure } from "../../../../db/failures.ts";
import { voidJobs } from "../../../../db/jobs.ts";
import { enqueue, type Screen } from "../../../../db/outbox.ts";
import { isAllowed, languageOf, saveScope, scopeOfChat, type Scope } from "../../../../db/scopes.ts";
import { dropAllTalk } from "../../../../db/talk.ts";
import { readSpent, topSpenders } from "../../../../db/usage.ts";
import { button } from "../../buttons.ts";
import {
  inRows,
  paginate,
  screenParcel,
  withOmitted,
  type Action,
  type Command,
  type Visit,
} from "../../command.ts";
import { greeting } from "../../membership.ts";
import { common, formatTime } from "../../wording.ts";
import { followLink, invite } from "./links.ts";
import { words } from "./words.ts";

const TOP_SPENDERS = 10;
const ACCESS = { allow: "allowed", ban: "banned", remove: "unknown" } as const;
const VERBS = { requested: ["allow", "ban"], allowed: ["remove", "ban"], banned: ["remove"] } as const;

type Verb = keyof typeof ACCESS;
type List = keyof typeof VERBS;

const key = (label: string, action: string, argument?: string | number) =>
  button(label, "admin", action, argument);
const back = ({ language }: Visit) => [key(common[language].back, "home")];
const named = ({ title, chat_id }: Pick<Scope, "title" | "chat_id">) =>
  title ? `${title} (${chat_id})` : String(chat_id);

async function home({ tx, edge, scope, language }: Visit): Promise<Screen> {
  const w = words[language];
  const count = (tokens: number) => tokens.toLocaleString(language);
  const { total } = edge.assistant.quotas;
  const spent = w.spent(
    count((await readSpent(tx, accountFor(scope, null))).total),
    total > 0 ? count(total) : "",
  );
  const top = (await topSpenders(tx, TOP_SPENDERS)).map(
    (spender) => `\n• ${named(spender)}: ${count(spender.tokens)}`,
  );
  const heading = top.length === TOP_SPENDERS ? `\n${w.top(TOP_SPENDERS)}` : "";
  return {
    title: w.title,
    text: `${w.mode[edge.access]}\n${spent}${heading}${top.join("")}\n\n${w.typed}`,
    buttons: [
      Object.entries(w.lists).map(([list, label]) => key(label, "list", list)),
      [key(w.invite, "invite"), key(w.failures, "failures")],
    ],
  };
}

async function listScreen(visit: Visit, argument: string): Promise<Screen> {
  const [list, wanted = ""] = argument.split(":") as [List, string?];
  const w = words[visit.language];
  const all = await scopesWithAccess(visit.tx, list);
  const omitted = (await countWithAccess(visit.tx, list)) - all.length;
  const { items, pager } = paginate(all, wanted, (label, page) => key(label, "list", `${list}:${page}`));
  const rows = items.map(({ title, chat_id }) =>
    VERBS[list].map((verb) => key(`${w.verbs[verb]}: ${shorten(title, 20) || chat_id}`, verb, chat_id)),
  );
  return {
    title: w.lists[list],
    text: withOmitted(items.map(named).join("\n") || w.nobody, omitted, visit.language),
    buttons: [...rows, pager, back(visit)],
  };
}

async function setAccess(visit: Visit, verb: Verb, chatId: number): Promise<Screen> {
  const { tx, edge } = visit;
  const w = words[visit.language];
  const before = await scopeOfChat(tx, chatId);
  if (before?.is_owner) return { text: w.isOwner, buttons: [back(visit)] };
  const scope = await saveScope(tx, chatId, { access: ACCESS[verb] });
  if (verb === "allow" && before?.access === "requested") {
    const language = languageOf(scope);
    const welcome = scope.kind === "group" ? await greeting(edge, language) : words[language].welcome;
    await enqueue(tx, { scopeId: scope.id, topic: 0 }, screenParcel(welcome));
  }
  if (!isAllowed(scope, edge.access)) {
    await voidJobs(tx, scope.id, { origins: ["person"] });
    await dropAllTalk(tx, scope.id);
  }
  for (const scopeId of verb === "ban" ? await scopesBusyFor(tx, chatId) : []) {
    await voidJobs(tx, scopeId, { senderId: chatId, origins: ["person"] });
  }
  return { text: `${named(scope)} ${w.did[verb]}.`, buttons: [back(visit)] };
}

async function failuresScreen(visit: Visit, wanted = ""): Promise<Screen> {
  const w = words[visit.language];
  const { latest: all, total } = await listFailures(visit.tx);
  const { items, pager } = paginate(all, wanted, (label, page) => key(label, "failures", page));
  const lines = items.map(
    ({ what, chatId, reason, at }, index) =>
      `${index + 1}. ${w.what[what]}, ${chatId}, ${formatTime(at, visit)}: ${reason}`,
  );
  const retries = items.map(({ what, id }, index) =>
    key(`${w.retry} ${index + 1}`, "retry", `${what}:${id}`),
  );
  return {
    title: w.failures,
    text: withOmitted(lines.join("\n") || w.noFailures, total - all.length, visit.language),
    buttons: [...inRows(retries, 4), pager, all.length > 1 ? [key(w.retryAll, "retry")] : [], back(visit)],
  };
}

async function retry(visit: Visit, only: string): Promise<Screen> {
  for (const failure of (await listFailures(visit.tx)).latest) {
    if (!only || only === `${failure.what}:${failure.id}`) await retryFailure(visit.tx, failure);
  }
  return failuresScreen(visit);
}

const forOwners = (run: Action["run"]): Action => ({ permission: "administer", run });

export const admin: Command = {
  name: "admin",
  about: { en: "Access, usage and failures", ru: "Доступ, расход и сбои" },
  permission: "administer",
  dmOnly: true,
  run(visit, argument) {
    const [, verb, id] = /^(allow|ban|remove)\s+(-?[1-9]\d{0,14})$/.exec(argument.toLowerCase()) ?? [];
    if (verb) return setAccess(visit, verb as Verb, Number(id));
    return argument ? { text: words[visit.language].typed } : home(visit);
  },
  link: followLink,
  actions: {
    home: forOwners(home),
    list: forOwners(listScreen),
    allow: forOwners((visit, id) => setAccess(visit, "allow", Number(id))),
    ban: forOwners((visit, id) => setAccess(visit, "ban", Number(id))),
    remove: forOwners((visit, id) => setAccess(visit, "remove", Number(id))),
    invite: forOwners(invite),
    failures: forOwners(failuresScreen),
    retry: forOwners(retry),
  },
};
