import { z } from "zod";
import { clip, defuse } from "../../agent/text.ts";
import { defineTool, ToolError, type Tool, type ToolContext, type ToolSource } from "../../agent/tool.ts";
import { addAutomation, deleteAutomation, findAutomation, listAutomations } from "../../db/automations.ts";
import { updateAutomation, type Automation, type Listed } from "../../db/automations.ts";
import { addJob } from "../../db/jobs.ts";
import { countAutomations } from "../../db/counts.ts";
import { scopeById } from "../../db/scopes.ts";
import { newSecret, type Vault } from "../../db/vault.ts";
import { changeFor, resumed, settable } from "./changes.ts";
import { localTime, upcoming, zoneOf } from "./times.ts";

const MAX_AUTOMATIONS = 50;
const LIST_BUDGET = 24_000;
const PAUSED = {
  asked: "paused",
  failures: "paused after repeated failures",
  unreachable: "paused because the chat could not be reached",
  creator: "paused because its creator was banned",
  access: "paused because the chat lost access",
};

function describe(automation: Listed, zone: string, runs: number): string {
  const { id, name, kind, cron, paused, finished, tools, filter, header } = automation;
  const next = paused ? [] : upcoming(automation, zone, runs).map((time) => localTime(time, zone));
  const parts = [
    `id ${id}: ${JSON.stringify(name)}`,
    { cron: `cron ${cron}`, once: "one-off", hook: "webhook" }[kind],
    finished ? "finished" : paused && PAUSED[paused],
    next.length > 0 && `next: ${next.join(", ")} (${zone})`,
    automation.verbatim ? "verbatim" : tools && `tools: ${tools.join(", ") || "only sending"}`,
    header && `header ${header}`,
    filter && `filter ${JSON.stringify(filter)}`,
  ];
  return parts.filter(Boolean).join("; ");
}

async function existing({ db, scope }: ToolContext, id: number): Promise<Listed> {
  const automation = await findAutomation(db, scope.id, id);
  if (!automation) throw new ToolError(`This chat has no automation ${id}. See list_automations.`);
  return automation;
}

async function report(context: ToolContext, id: number): Promise<string> {
  const automation = await existing(context, id);
  return describe(automation, zoneOf(automation, (await scopeById(context.db, context.scope.id))!), 3);
}

async function checkRoom({ db, scope }: ToolContext): Promise<void> {
  if ((await listAutomations(db, scope.id)).filter((one) => !one.finished).length >= MAX_AUTOMATIONS)
    throw new ToolError(
      `This chat has ${MAX_AUTOMATIONS} automations, which is the limit. Delete one first.`,
    );
}

/** The `/automations` command shows the address, so that the secret never passes through a turn. */
async function showAddress({ db, place, scope }: ToolContext, { id }: Automation): Promise<string> {
  await addJob(db, { ...place, kind: "automations", origin: "command", payload: id });
  const how = scope.kind === "group" ? "a private link to its URL and secret" : "its URL and secret";
  return `\nAfter your answer, its creator is sent ${how}. You cannot see them.`;
}

const id = z.number().int();

const createTool = (vault: Vault) =>
  defineTool({
    name: "create_automation",
    description:
      'Set a reminder, for any "remind me", or a recurring task or webhook. Give one of at, cron, webhook.',
    effect: "database",
    permission: "automate",
    schema: settable.extend({
      task: settable.shape.task.describe("Complete instructions: a run sees no conversation"),
      cron: settable.shape.cron.describe("Only if it repeats: 5 fields, local time"),
      at: settable.shape.at.describe("For one time: YYYY-MM-DDTHH:MM, local unless it has an offset"),
      webhook: z.boolean().optional(),
      timezone: settable.shape.timezone.describe("IANA; only if the user told you where"),
      verbatim: settable.shape.verbatim.describe(
        "Send task itself as plain text; best for simple reminders. Hooks fill in {{field.path}}, {{body}}",
      ),
      header: settable.shape.header.describe("Hook: secret's header, if not Authorization"),
      filter: settable.shape.filter.describe("Hook: run only if all match, e.g. event=push, a.b=x|y"),
      tools: settable.shape.tools.describe('Hook: tool names it needs, or "connections"; default none'),
    }),
    async run({ webhook = false, ...wanted }, context) {
      const { db, scope, place, actor } = context;
      if (!webhook && !wanted.cron?.trim() && !wanted.at)
        throw new ToolError("Give one of cron, at or webhook.");
      if (webhook && scope.kind === "group" && !actor.userId)
        throw new ToolError(
          "An anonymous admin cannot be shown a secret. They must ask under their own name.",
        );
      await checkRoom(context);
      const change = await changeFor(context, wanted, webhook);
      const automation = await addAutomation(db, {
        ...change,
        scope_id: scope.id,
        topic: place.topic,
        creator_id: actor.userId,
        kind: change.kind ?? "hook",
        name: change.name!,
        task: wanted.task,
        secret: webhook ? vault.seal(newSecret()) : null,
      });
      return `Created ${await report(context, automation.id)}${webhook ? await showAddress(context, automation) : ""}`;
    },
  });

const listTool = defineTool({
  name: "list_automations",
  description: "List this chat's automations.",
  effect: "read",
  schema: z.object({}),
  async run(_args, { db, scope }) {
    const all = await listAutomations(db, scope.id);
    const home = (await scopeById(db, scope.id))!;
    const lines = all.map(
      (one) => `${describe(one, zoneOf(one, home), 1)}\ntask: ${clip(one.task, LIST_BUDGET / all.length)}`,
    );
    const older = (await countAutomations(db, scope.id)) - all.length;
    if (older > 0) lines.push(`[Finished one-offs left out: ${older}.]`);
    return defuse(lines.join("\n\n")) || "This chat has no automations.";
  },
});

const updateTool = defineTool({
  name: "update_automation",
  description: "Change, postpone, pause or resume one. Give only what changes.",
  effect: "database",
  permission: "automate",
  schema: z.object({ id, paused: z.boolean().optional(), ...settable.partial().shape }),
  async run({ id, paused, ...wanted }, context) {
    const before = await existing(context, id);
    const change = await changeFor(context, wanted, before.kind === "hook", before);
    if (before.finished && change.next_run_at) await checkRoom(context);
    const resumes = paused === false && before.paused;
    await updateAutomation(context.db, before, {
      ...(resumes && resumed(before, zoneOf(before, context.scope))),
      ...(paused && { paused: "asked" }),
      ...change,
    });
    const isNewHeader = change.header !== undefined && change.header !== before.header;
    return `Updated ${await report(context, id)}${isNewHeader ? await showAddress(context, before) : ""}`;
  },
});

const deleteTool = defineTool({
  name: "delete_automation",
  description: "Delete one for good.",
  effect: "database",
  permission: "automate",
  acknowledges: true,
  schema: z.object({ id }),
  async run({ id }, context) {
    await deleteAutomation(context.db, await existing(context, id));
    return "Deleted.";
  },
});

/** Only a person's turn has them, so that no automation can make or change one. */
export function automationTools({ vault }: { vault: Vault }): (Tool | ToolSource)[] {
  const tools = [createTool(vault), listTool, updateTool, deleteTool];
  return [({ limits }) => (limits.trigger === "person" ? tools : [])];
}
