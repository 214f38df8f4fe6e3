import { may } from "../../../../agent/permissions.ts";
import { payloadOf } from "../../../../agent/work.ts";
import { dropStandingApprovals } from "../../../../db/approvals.ts";
import {
  deleteConnection,
  groupsSharing,
  ownConnections,
  share,
  toolsOf,
  unshare,
  usableConnections,
} from "../../../../db/connections.ts";
import type { Connection } from "../../../../db/connections.ts";
import type { Screen } from "../../../../db/outbox.ts";
import { scopeOfChat } from "../../../../db/scopes.ts";
import { textOf } from "../../addressing.ts";
import { button } from "../../buttons.ts";
import {
  ask,
  confirm,
  inRows,
  queueWork,
  type Action,
  type Command,
  type Response,
  type Visit,
} from "../../command.ts";
import { common } from "../../wording.ts";
import { add, toolList, tryConnection, type Attempt } from "./adding.ts";
import { carryOn, decide, type Decided } from "./approving.ts";
import { isAttempt, isFormAnswer } from "./form.ts";
import { words } from "./words.ts";

const SHOWN_SHARES = 50;

const key = (label: string, action: string, argument?: string | number) =>
  button(label, "connections", action, argument);

async function list({ tx, edge, scope, language }: Visit): Promise<Screen> {
  const w = words[language];
  const inGroup = scope.kind === "group";
  const usable = await usableConnections(tx, scope.id);
  const lines = [
    ...usable.map(({ name, toolCount, ownerName }) =>
      w.line(inGroup ? `${name} (${ownerName})` : name, toolCount),
    ),
    ...(await edge.connections.provided(scope)).map(({ name, tools }) =>
      w.line(`${name} (${w.provided})`, tools.length),
    ),
  ];
  const revoke = lines.length > 0 ? [key(w.revoke, "revoke")] : [];
  return {
    title: w.title,
    text: [inGroup ? w.inGroup : w.intro, lines.join("\n")].join("\n\n"),
    buttons: inGroup
      ? [revoke]
      : [
          ...inRows(
            usable.map(({ id, name }) => key(name, "show", id)),
            2,
          ),
          [key(w.add, "ask")],
          revoke,
        ],
  };
}

async function show({ tx, language }: Visit, { id, name, host }: Connection): Promise<Screen> {
  const w = words[language];
  const groups = await groupsSharing(tx, id);
  const shares = groups
    .slice(0, SHOWN_SHARES)
    .map((group) => [key(w.unshare(group.title), "unshare", `${id}:${group.id}`)]);
  const tools = toolList(name, await toolsOf(tx, id), language).text;
  return {
    title: `${name} (${host})`,
    text: [tools, groups.length > SHOWN_SHARES && w.moreShares(groups.length - SHOWN_SHARES)]
      .filter(Boolean)
      .join("\n\n"),
    buttons: [
      [key(w.refresh, "refresh", id), key(common[language].delete, "askDelete", id)],
      ...shares,
      [key(common[language].back, "list")],
    ],
  };
}

/** An action on one of the sender's own connections, in their DM. */
function onOwn(
  run: (visit: Visit, connection: Connection, value: number) => Promise<Response> | Response,
): Action {
  return {
    async run(visit, argument) {
      const [id, value = 0] = argument.split(":").map(Number);
      const connection = (await ownConnections(visit.tx, visit.scope.id)).find((own) => own.id === id);
      return connection ? run(visit, connection, value) : { toast: common[visit.language].gone };
    },
  };
}

async function setSharing(
  { tx, scope, actor, language }: Visit,
  verb: string,
  name: string,
): Promise<Response> {
  const w = words[language];
  if (scope.kind !== "group") return { text: w.inGroup };
  if (verb === "unshare") {
    const shared = (await usableConnections(tx, scope.id)).find((other) => other.name === name);
    if (!shared || !(shared.ownerId === actor.userId || (await may(actor, "configure"))))
      return { text: w.notYours };
    await unshare(tx, scope.id, shared.ownerId, shared.id);
    return { text: w.unshared(name) };
  }
  const home = actor.userId ? await scopeOfChat(tx, actor.userId) : undefined;
  const connection = home && (await ownConnections(tx, home.id)).find((own) => own.name === name);
  if (!connection) return { text: w.notYours };
  const isTaken = (await usableConnections(tx, scope.id)).some(
    (other) => other.name === name && other.id !== connection.id,
  );
  if (!isTaken) await share(tx, scope.id, connection.id);
  return { text: isTaken ? w.nameTaken : w.shared(name) };
}

export const connections: Command = {
  name: "connections",
  about: { en: "Connect your own apps", ru: "Подключить свои приложения" },
  run(visit, argument) {
    const [, verb, name = ""] = /^(share|unshare)\b\s*(.*)$/.exec(argument.toLowerCase()) ?? [];
    if (verb) return setSharing(visit, verb, name);
    const form = argument.replace(/^add\b\s*/i, "");
    // A mistyped `add` may have a credential that has to be deleted.
    return form !== argument || form.includes("://") || isAttempt(form) ? add(visit, form) : list(visit);
  },
  work(edge, work) {
    const payload = payloadOf<Attempt | Decided>(work.job);
    return "decision" in payload ? carryOn(edge, work, payload) : tryConnection(edge, work, payload);
  },
  actions: {
    list: { run: list },
    ask: { run: (visit) => ask(visit, "connections", "add", "", words[visit.language].askAddress) },
    add: {
      isAnswer: isFormAnswer,
      run: (visit) => add(visit, visit.message ? textOf(visit.message).trim() : ""),
    },
    decide: { run: decide },
    revoke: {
      permission: "configure",
      async run({ tx, scope, language }) {
        await dropStandingApprovals(tx, scope.id);
        return { toast: words[language].revoked };
      },
    },
    show: onOwn(show),
    refresh: onOwn((visit, { id }) => queueWork(visit, "connections", { id } satisfies Attempt)),
    unshare: onOwn(async (visit, connection, groupScopeId) => {
      await unshare(visit.tx, groupScopeId, visit.scope.chat_id, connection.id);
      return show(visit, connection);
    }),
    askDelete: onOwn((visit, { id, name }) =>
      confirm(
        visit,
        words[visit.language].sure(name),
        key(common[visit.language].delete, "delete", id),
        key("", "show", id),
      ),
    ),
    delete: onOwn(async (visit, { id }) => {
      await deleteConnection(visit.tx, visit.scope.id, id);
      return list(visit);
    }),
  },
};
