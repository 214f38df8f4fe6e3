/** Turning what was asked for into an automation's fields. */
import { z } from "zod";
import { shorten } from "../../agent/text.ts";
import { canonicalTimezone } from "../../agent/time.ts";
import { ToolError, type ToolContext } from "../../agent/tool.ts";
import { findAgent } from "../../db/agents.ts";
import type { Automation, AutomationChange } from "../../db/automations.ts";
import { json } from "../../db/database.ts";
import { scopeById, updateScope } from "../../db/scopes.ts";
import { TOOL_GROUPS } from "../groups.ts";
import { firstRun, nextRun, readTime } from "./times.ts";

const MAX_FILTER_LENGTH = 2000;
const SENDING = ["send_message", "send_voice"];
const GRANTS = Object.values(TOOL_GROUPS)
  .flat()
  .filter((name) => ![...SENDING, ...TOOL_GROUPS.automations].includes(name));
/** HTTP itself, proxies or Skye give these another meaning. */
const RESERVED_HEADER =
  /^(host|connection|expect|te|upgrade|keep-alive|forwarded|idempotency-key|(content|transfer|proxy|webhook|x-forwarded)-.*|x-git(hub|lab)-(event|delivery).*)$/i;

/** Some providers refuse a schema with free keys, so conditions are strings. Models write objects anyway. */
const conditions = z.preprocess((given) => {
  if (typeof given !== "object" || !given || Array.isArray(given)) return given;
  return Object.entries(given).map(([path, wanted]: [string, unknown]) => {
    const values = [wanted].flat();
    return values.some((value) => typeof value === "object") ? path : `${path}=${values.join("|")}`;
  });
}, z.array(z.string()));

export const settable = z.object({
  name: z.string().trim().min(1).max(200),
  task: z.string().trim().min(1).max(4000),
  at: z.string().max(40).optional(),
  cron: z.string().max(200).optional(),
  timezone: z.string().max(100).optional(),
  verbatim: z.boolean().optional(),
  header: z.string().max(64).optional(),
  filter: conditions.optional(),
  tools: z.array(z.string()).optional(),
});
export type Wanted = Partial<z.output<typeof settable>>;

function readFilter(lines: string[]): string | null {
  const entries = lines.map((line) => {
    const [, path, values] = /^([^=!<>]+)==?(.+)$/.exec(line) ?? [];
    if (!path || !values) throw new ToolError("Each condition is field.path=value, or field.path=one|other.");
    return [path.trim(), values.split("|").map((value) => value.trim())] as const;
  });
  if (new Map(entries).size < entries.length)
    throw new ToolError("Name each field once, as field=one|other.");
  if (lines.join().length > MAX_FILTER_LENGTH) throw new ToolError("The filter is too long.");
  return entries.length > 0 ? json(Object.fromEntries(entries)) : null;
}

function hookFields({ header, filter }: Wanted): AutomationChange {
  const change: AutomationChange = {};
  if (header !== undefined) {
    const isDefault = /^(authorization(: *bearer)?)?$/i.test(header);
    if (!isDefault && (!/^[a-z][a-z\d-]*$/i.test(header) || RESERVED_HEADER.test(header)))
      throw new ToolError(
        "header takes only the name of a header that can carry a secret, such as X-Api-Key.",
      );
    change.header = isDefault ? null : header;
  }
  if (filter) change.filter = readFilter(filter);
  return change;
}

async function scheduleFields(
  { db, scope }: ToolContext,
  wanted: Wanted,
  before?: Automation,
): Promise<AutomationChange> {
  const given = wanted.timezone ? canonicalTimezone(wanted.timezone) : undefined;
  if (wanted.timezone && !given) throw new ToolError("timezone takes an IANA name, such as Europe/Berlin.");
  // Read afresh: an earlier call in this turn may have set it.
  let home = (await scopeById(db, scope.id))!.timezone;
  if (given && !home) home = (await updateScope(db, scope.id, { timezone: given })).timezone;
  const zone = given ?? before?.timezone ?? home;
  const timezone = zone === home ? null : zone;
  // Postponing a recurring one moves its next run; the pattern goes on from there.
  if (wanted.at && before?.cron) return { next_run_at: readTime(wanted.at, zone), replan: false };
  if (wanted.at)
    return { kind: "once", cron: null, timezone, next_run_at: readTime(wanted.at, zone), replan: false };
  const cron = wanted.cron?.trim().replace(/\s+/g, " ") || (given && before?.cron);
  if (cron) return { kind: "cron", cron, timezone, next_run_at: firstRun(cron, zone) };
  if (given && before?.kind === "once") throw new ToolError("To move a one-off, give at with the timezone.");
  return {};
}

/** Whoever words a task can have it use no tool that they lack themselves. */
async function grantedTools(
  { db, scope, limits }: ToolContext,
  asked: string[] | undefined,
  current: string[] | null,
): Promise<string[] | null> {
  const agent =
    scope.agent_id && ((await findAgent(db, scope.id, scope.agent_id)) ?? { tools: [] as string[] });
  const ceilings = [agent ? agent.tools : null, limits.tools].filter((names) => !!names);
  const allowed = GRANTS.filter((name) => ceilings.every((names) => names.includes(name)));
  const named = asked && [...new Set(asked)].filter((name) => !SENDING.includes(name));
  if (named?.some((name) => !allowed.includes(name)))
    throw new ToolError(`tools may name only: ${allowed.join(", ") || "(none)"}.`);
  if (named) return named;
  return ceilings.length === 0 ? current : (current ?? allowed).filter((name) => allowed.includes(name));
}

/** The fields to store for a new automation, or for a change to `before`. */
export async function changeFor(
  context: ToolContext,
  wanted: Wanted,
  isHook: boolean,
  before?: Automation,
): Promise<AutomationChange> {
  const { name, task, verbatim, tools } = wanted;
  if (wanted.cron && wanted.at)
    throw new ToolError("Give cron or at, not both: only at for one time, only cron to repeat.");
  if (isHook && (wanted.cron || wanted.at)) throw new ToolError("A webhook cannot have a schedule.");
  if (!isHook && (wanted.header || wanted.filter?.length))
    throw new ToolError("header and filter are only for webhooks.");
  const current = before ? before.tools : isHook ? [] : null;
  // Models fill in an empty list where they mean none given, which would disarm a schedule.
  const asked = isHook || tools?.length ? tools : undefined;
  const rewords = task !== undefined || asked || verbatim === false;
  return {
    name: name && shorten(name, 60),
    task,
    verbatim,
    tools: rewords ? await grantedTools(context, asked, current) : current,
    ...(isHook ? hookFields(wanted) : await scheduleFields(context, wanted, before)),
  };
}

/** What a recurring schedule missed while paused is skipped; a one-off is delivered late. */
export function resumed(automation: Automation, zone: string): AutomationChange {
  const { cron, paused } = automation;
  // Resuming it without its banned creator is what keeps it from pausing again.
  return {
    paused: null,
    failures: 0,
    ...(paused === "creator" && { creator_id: null }),
    ...(cron && { next_run_at: nextRun(cron, zone, new Date()) }),
  };
}
