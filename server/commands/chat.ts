import { mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../../db/fault.ts";
import { isBusy } from "../../db/queues.ts";
import { openTerminalScope, TERMINAL_SCOPE } from "../../db/scopes.ts";
import { jobHandler } from "../../routes/jobs.ts";
import { acceptUpdate } from "../../routes/telegram/accept.ts";
import { createCourier } from "../../routes/telegram/courier.ts";
import { createPacer } from "../../routes/telegram/pacer.ts";
import { createTerminal } from "../../routes/telegram/terminal.ts";
import { forgetScope } from "../../tools/index.ts";
import type { Config } from "../config.ts";
import { configure } from "../configure.ts";
import { createLog } from "../log.ts";
import { edgeOf, openRuntime, type Runtime } from "../runtime.ts";
import { startWorker } from "../worker.ts";

const POLL_MS = 30;

async function converse(config: Config, runtime: Runtime): Promise<void> {
  const sentDir = join(config.dataDir, "chat-files");
  const terminal = createTerminal(
    (text) => console.log(`${text}\n`),
    async ({ name, chunks }) => {
      await mkdir(sentDir, { recursive: true });
      await writeFile(join(sentDir, basename(name)), chunks);
      return join(sentDir, basename(name));
    },
  );
  const edge = edgeOf(config, runtime, terminal.client);
  const { db, log } = edge;
  await openTerminalScope(db, new Intl.DateTimeFormat().resolvedOptions().timeZone);
  await edge.sandbox.start();
  const worker = startWorker({
    db,
    log,
    storage: runtime.storage,
    handler: jobHandler(edge),
    courier: createCourier(edge, createPacer(0)),
    concurrency: 1,
    serves: (scopeId) => scopeId === TERMINAL_SCOPE,
    onReport() {},
    forget: (scopeId) => forgetScope(edge, scopeId),
  });

  const type = (line: string) =>
    acceptUpdate(edge, terminal.updateFor(line)).catch((error: unknown) => {
      if (!(error instanceof Fault)) throw error;
      console.log(`${error.message}\n`);
    });
  const { isTTY } = process.stdin;
  if (isTTY)
    console.log(
      "Talk to Skye. /help lists commands, a number presses a button, Ctrl+C stops, Ctrl+D leaves.\nReminders made here fire only while `skye start` runs too.\n",
    );
  const lines = createInterface({ input: process.stdin, output: isTTY ? process.stdout : undefined });
  let isAnswering = false;
  let isOpen = true;
  lines.on("close", () => (isOpen = false));
  lines.on("SIGINT", () => (isAnswering ? void type("/stop") : lines.close()));
  lines.prompt();
  for await (const line of lines) {
    isAnswering = true;
    if (line.trim()) await type(line.trim());
    while (await isBusy(db, TERMINAL_SCOPE)) await sleep(POLL_MS);
    isAnswering = false;
    if (isOpen) lines.prompt();
  }
  await worker.stop();
}

export async function chat(): Promise<void> {
  const config = await configure(["model"]);
  const { LOG_LEVEL } = config.settings;
  const runtime = await openRuntime(
    config,
    createLog(LOG_LEVEL === "info" ? "warn" : LOG_LEVEL, process.stderr),
  );
  try {
    await converse(config, runtime);
  } finally {
    await runtime.close();
  }
}
