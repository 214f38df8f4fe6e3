import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Fault } from "../../db/fault.ts";
import { configure } from "../configure.ts";
import { progressLine, summary } from "../eval/report.ts";
import { runTasks, type Result } from "../eval/runner.ts";
import { areaOf, partOf, type Task } from "../eval/task.ts";
import { TASKS } from "../eval/tasks/index.ts";

const USAGE = "Usage: skye eval [--only NAME,…] [--transcripts FOLDER]";

function readOptions(args: string[]): { only?: string[]; transcripts?: string } {
  try {
    const options = { only: { type: "string", multiple: true }, transcripts: { type: "string" } } as const;
    return parseArgs({ args, options }).values;
  } catch (error) {
    throw new Fault(`${(error as Error).message}\n${USAGE}`);
  }
}

/** A name is a task's, an area's or a part's. */
function selectTasks(names: string[] | undefined): Task[] {
  if (!names) return TASKS;
  const isCalled = (task: Task, name: string) => [task.name, areaOf(task), partOf(task)].includes(name);
  const unknown = names.find((name) => !TASKS.some((task) => isCalled(task, name)));
  if (unknown === undefined) return TASKS.filter((task) => names.some((name) => isCalled(task, name)));
  const groups = new Set([...TASKS.map(partOf), ...TASKS.map(areaOf)]);
  throw new Fault(
    `No task is called "${unknown}". Name a task, such as ${TASKS[0]!.name}, or one of: ${[...groups].join(", ")}.`,
  );
}

function cannotWrite(folder: string, error: unknown): never {
  throw new Fault(`Cannot write transcripts to ${folder} (${(error as NodeJS.ErrnoException).code}).`);
}

export async function evaluate(args: string[]): Promise<void> {
  const { only, transcripts: folder } = readOptions(args);
  const tasks = selectTasks(only?.flatMap((list) => list.split(",")).map((name) => name.trim()));
  const config = await configure(["model"]);
  if (folder) await mkdir(folder, { recursive: true }).catch((error: unknown) => cannotWrite(folder, error));
  const stopping = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stopping.abort());
  // A reader such as `head` has gone, and the throwaway data must still be removed.
  process.stdout.on("error", () => stopping.abort());

  console.log(`Trying ${config.model.main.model}. Its calls are billed like any others.\n`);
  const results: Result[] = [];
  try {
    for await (const result of runTasks(config, tasks, stopping.signal)) {
      results.push(result);
      // An endpoint that has never answered says nothing about its model.
      if (result.modelError && results.every(({ calls }) => calls.length === 0))
        throw new Fault(
          `${result.modelError.message}. Check SKYE_MODEL, OPENAI_BASE_URL (on ${new URL(config.model.main.baseUrl).host}) and OPENAI_API_KEY.`,
        );
      console.log(progressLine(result, results.length, tasks.length));
      if (!folder) continue;
      const file = join(folder, `${result.task.name.replace("/", "-")}.txt`);
      await writeFile(file, String(result.transcript)).catch((error: unknown) => cannotWrite(folder, error));
    }
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  }
  if (results.length > 0) console.log(`\n${summary(results)}`);
  if (results.length < tasks.length)
    throw new Fault(`Stopped after ${results.length} of ${tasks.length} tasks.`);
}
