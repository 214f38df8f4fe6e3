/** What `skye eval` prints. */
import type { Result } from "./runner.ts";
import { areaOf, isRussian, partOf, type Task } from "./task.ts";

const NAME_WIDTH = 30;

const number = (value: number) => Math.round(value).toLocaleString("en");
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const row = (label: string, value: string) => `${label.padEnd(16)}${value}`;
const score = (results: Result[]) => `${results.filter(({ miss }) => !miss).length} of ${results.length}`;

export function progressLine(
  { task, miss, calls, seconds }: Result,
  position: number,
  total: number,
): string {
  const count = `${position}/${total}`.padStart(5);
  const cost = `${calls.length} ${calls.length === 1 ? "call " : "calls"} ${seconds.toFixed(1).padStart(5)} s`;
  return `${count} ${miss ? "✗" : "✓"} ${task.name.padEnd(NAME_WIDTH)} ${cost}  ${miss ?? ""}`.trimEnd();
}

export function summary(results: Result[]): string {
  const scoresBy = (keyOf: (task: Task) => string) =>
    [...Map.groupBy(results, ({ task }) => keyOf(task))]
      .map(([key, some]) => `${key} ${score(some)}`)
      .join(", ");
  const calls = results.flatMap((result) => result.calls);
  const input = sum(calls.map((call) => call.input));
  const cached = sum(calls.map((call) => call.cached));
  const output = sum(calls.map((call) => call.output));
  const unanswered = results.filter(({ miss, modelError }) => miss && modelError).length;
  return [
    row("Tasks passed", score(results)),
    row("  by part", scoresBy(partOf)),
    row(
      "  by language",
      scoresBy((task) => (isRussian(task) ? "Russian" : "English")),
    ),
    row("  by area", scoresBy(areaOf)),
    row("Model calls", number(calls.length)),
    row("Tokens", `${number(input)} in, ${number(output)} out`),
    row("Cache hits", `${number(cached)} tokens, ${number((100 * cached) / (input || 1))}% of the input`),
    row("Time", `${number(sum(results.map(({ seconds }) => seconds)))} s`),
    ...(unanswered > 0
      ? [`\nIn ${unanswered} of the tasks that failed, the endpoint gave no usable reply.`]
      : []),
  ].join("\n");
}
