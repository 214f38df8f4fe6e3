import { listRuns } from "../../db/automation-runs.ts";
import { listAutomations, type Listed } from "../../db/automations.ts";
import type { Button, Screen } from "../../db/outbox.ts";
import { zoneOf } from "../../tools/automations/times.ts";
import { button } from "../telegram/buttons.ts";
import { inRows, paginate, type Visit } from "../telegram/command.ts";
import { common, formatTime } from "../telegram/wording.ts";
import { words } from "./wording.ts";

const RUNS_SHOWN = 5;

export const key = (label: string, action: string, argument?: string | number): Button =>
  button(label, "automations", action, argument);

function statusOf({ kind, paused, finished, next_run_at }: Listed, visit: Visit): string {
  const say = words[visit.language];
  if (finished) return say.finished;
  if (paused) return say.paused(say.reasons[paused]);
  if (next_run_at) return say.next(formatTime(next_run_at, visit));
  return kind === "hook" ? say.waitsForEvents : say.states.running;
}

export async function listScreen(visit: Visit, page: string): Promise<Screen> {
  const { title, none, howToChange } = words[visit.language];
  const all = await listAutomations(visit.tx, visit.scope.id);
  if (all.length === 0) return { title, text: none };
  const { items, pager } = paginate(all, page, (label, to) => key(label, "list", to));
  const lines = items.map((one) => `• ${one.name} — ${statusOf(one, visit)}`);
  const buttons = items.map((one) => key(one.name, "show", one.id));
  return { title, text: `${lines.join("\n")}\n\n${howToChange}`, buttons: [...inRows(buttons, 2), pager] };
}

export async function detailScreen(visit: Visit, automation: Listed): Promise<Screen> {
  const { id, kind, cron, tools, filter, paused, finished } = automation;
  const say = words[visit.language];
  const runs = await listRuns(visit.tx, automation, { latest: RUNS_SHOWN });
  const results = runs.map((run) => `${formatTime(run.created_at, visit)} — ${say.states[run.state]}`);
  const pattern = cron ? ` ${cron} (${zoneOf(automation, visit.scope)})` : "";
  const facts = [
    `${say.kinds[kind]}${pattern}, ${statusOf(automation, visit)}`,
    automation.verbatim ? say.verbatim : tools && say.tools(tools.join(", ")),
    ...Object.entries(filter ?? {}).map(([path, values]) => `${say.filter}: ${path} = ${values.join(" | ")}`),
  ];
  const history = runs.length > 0 ? [`${say.lastRuns}:`, ...results].join("\n") : say.noRuns;
  const toggle = paused ? key(say.resume, "resume", id) : key(say.pause, "pause", id);
  return {
    title: automation.name,
    text: [automation.task, facts.filter(Boolean).join("\n"), history].join("\n\n"),
    buttons: [
      [key(say.runNow, "run", id), ...(finished ? [] : [toggle])],
      kind === "hook" ? [key(say.showAddress, "address", id), key(say.newSecret, "askSecret", id)] : [],
      [key(common[visit.language].back, "list"), key(common[visit.language].delete, "askDelete", id)],
    ],
  };
}
