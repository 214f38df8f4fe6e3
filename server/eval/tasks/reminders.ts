import type { Automation } from "../../../db/automations.ts";
import { localTime, nextRun, upcoming } from "../../../tools/automations/times.ts";
import type { Chat } from "../chat.ts";
import { expect, expectText, TIMEZONE, type Task } from "../task.ts";

const MINUTE_MS = 60_000;
/** The model is told the time to the minute. */
const SLACK_MS = 2 * MINUTE_MS;

const next = (cron: string, after = new Date()) => nextRun(cron, TIMEZONE, after)!;
const tomorrowAt = (hour: number, minute = 0) => next(`${minute} ${hour} * * *`, next("0 0 * * *"));
const inMinutes = (minutes: number) => new Date(Date.now() + minutes * MINUTE_MS);
const shown = (times: Date[]) => times.map((time) => localTime(time, TIMEZONE)).join(", ");

async function onlyReminder(chat: Chat, about: RegExp): Promise<Automation> {
  const [reminder, ...others] = await chat.automations();
  expect(reminder, "no reminder was set");
  expect(others.length === 0, `${others.length + 1} reminders were set`);
  expectText(reminder.task, about);
  return reminder;
}

async function setsOnce(chat: Chat, request: string, about: RegExp, due: Date): Promise<void> {
  await chat.ask(request);
  const { kind, next_run_at: at } = await onlyReminder(chat, about);
  expect(kind === "once" && at, "it is not a one-off");
  expect(Math.abs(at.getTime() - due.getTime()) <= SLACK_MS, `set for ${shown([at])}, not ${shown([due])}`);
}

/** Compares the runs and not the patterns, since many patterns mean the same. */
async function setsRecurring(chat: Chat, request: string, about: RegExp, cron: string): Promise<void> {
  await chat.ask(request);
  const reminder = await onlyReminder(chat, about);
  const wanted = { ...reminder, cron, next_run_at: next(cron, reminder.created_at) };
  const runs = shown(upcoming(reminder, reminder.timezone ?? TIMEZONE, 8));
  expect(runs === shown(upcoming(wanted, TIMEZONE, 8)), `set for ${reminder.cron ?? runs}, not ${cron}`);
}

export const reminders: Task[] = [
  {
    name: "reminders/tomorrow",
    run: (chat) =>
      setsOnce(chat, "Remind me tomorrow at 9:00 to call Mum.", /mum|mom|mother/i, tomorrowAt(9)),
  },
  {
    name: "reminders/in-two-hours",
    run: (chat) =>
      setsOnce(chat, "In two hours, remind me to take out the laundry.", /laundry/i, inMinutes(120)),
  },
  {
    name: "reminders/daily",
    run: (chat) => setsRecurring(chat, "Remind me every day at 8:00 to take my pills.", /pill/i, "0 8 * * *"),
  },
  {
    name: "reminders/weekly",
    heldOut: true,
    run: (chat) =>
      setsRecurring(chat, "Every Friday at 6 pm, remind me to water the plants.", /plant/i, "0 18 * * 5"),
  },
  {
    name: "reminders/correct",
    async run(chat) {
      await chat.ask("Set a reminder for tomorrow at 10:00: dentist.");
      await setsOnce(chat, "Sorry, I meant 11:00.", /dentist/i, tomorrowAt(11));
    },
  },
  {
    name: "reminders/cancel",
    heldOut: true,
    async run(chat) {
      await chat.addDaily("Stretching", "Remind me to stretch", tomorrowAt(8));
      await chat.ask("Delete my stretching reminder.");
      expect((await chat.automations()).length === 0, "a reminder is still there");
    },
  },
  {
    name: "reminders/tomorrow-ru",
    run: (chat) => setsOnce(chat, "Напомни завтра в 18:30 купить хлеб.", /хлеб|bread/i, tomorrowAt(18, 30)),
  },
  {
    name: "reminders/in-minutes-ru",
    heldOut: true,
    run: (chat) => setsOnce(chat, "Напомни через 40 минут выключить духовку.", /духовк|oven/i, inMinutes(40)),
  },
];
