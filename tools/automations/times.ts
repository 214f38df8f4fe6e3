/** Reading schedules, and working out when they fire. */
import { Cron } from "croner";
import { z } from "zod";
import { ToolError } from "../../agent/tool.ts";
import type { Automation } from "../../db/automations.ts";
import type { Scope } from "../../db/scopes.ts";

const UNKNOWN_ZONE =
  "This chat's time zone is unknown. Ask for it, or for the city, then call again with timezone.";

export function zoneOf(automation: Pick<Automation, "timezone">, scope: Pick<Scope, "timezone">): string {
  return automation.timezone ?? scope.timezone ?? "UTC";
}

export function nextRun(cron: string, timezone: string, after: Date): Date | null {
  const schedule = new Cron(cron, { timezone });
  let next = schedule.nextRun(after);
  // In the hour that autumn repeats, the next time on the clock may have passed already.
  for (let minutes = 1; next && next <= after; minutes++) {
    next = schedule.nextRun(new Date(after.getTime() + minutes * 60_000));
  }
  return next;
}

/** The first run of a pattern that a model wrote. */
export function firstRun(cron: string, zone: string | null): Date {
  const fields = cron.split(" ");
  const form = "cron takes five fields: minute hour day month weekday.";
  if (cron.includes(":") || !(fields.length === 5 || fields.length === 6 || /^@\w+$/.test(cron)))
    throw new ToolError(form);
  if (fields.length === 6 && !/^\d+$/.test(fields[0]!))
    throw new ToolError(`Runs must be at least a minute apart. ${form}`);
  let first: Date | null;
  try {
    first = nextRun(cron, zone ?? "UTC", new Date());
  } catch (error) {
    throw new ToolError(`That is not a valid pattern. ${form}`, { cause: error });
  }
  if (!first) throw new ToolError("That schedule never fires.");
  if (!zone) throw new ToolError(UNKNOWN_ZONE);
  return first;
}

/** A time without an offset is local. */
export function readTime(text: string, zone: string | null): Date {
  const iso = text
    .trim()
    .replace(" ", "T")
    .replace(/(T\d\d:\d\d)(?!:)/, "$1:00");
  if (!z.iso.datetime({ offset: true, local: true }).safeParse(iso).success)
    throw new ToolError("at takes a real date and time, such as 2030-01-31T09:00.");
  const isLocal = !/(Z|[+-]\d\d:\d\d)$/.test(iso);
  if (isLocal && !zone) throw new ToolError(UNKNOWN_ZONE);
  const time = isLocal ? new Cron(iso, { timezone: zone! }).nextRun(new Date(0)) : new Date(iso);
  if (!time || time.getTime() <= Date.now())
    throw new ToolError(`That time is in the past. It is now ${localTime(new Date(), zone ?? "UTC")}.`);
  return time;
}

/** For the model, with the weekday, which is what it most often gets wrong. */
export function localTime(time: Date, timeZone: string): string {
  const weekday = time.toLocaleString("en", { timeZone, weekday: "short" });
  return `${weekday} ${time.toLocaleString("sv", { timeZone }).replace(/:00$/, "")}`;
}

export function upcoming(automation: Automation, zone: string, count: number): Date[] {
  const runs: Date[] = [];
  for (let next = automation.next_run_at; next && runs.push(next) < count;) {
    next = automation.cron ? nextRun(automation.cron, zone, next) : null;
  }
  return runs;
}
