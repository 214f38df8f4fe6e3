import { once } from "node:events";
import { Fault, Transient } from "../../db/fault.ts";
import { listOwners, quieten, setOwners, TERMINAL_SCOPE } from "../../db/scopes.ts";
import type { Edge } from "../../routes/edge.ts";
import { buildHttp } from "../../routes/http.ts";
import { jobHandler } from "../../routes/jobs.ts";
import { createTelegramClient, TelegramOutage, TelegramRefusal } from "../../routes/telegram/client.ts";
import { claimLink } from "../../routes/telegram/commands/admin/links.ts";
import { createCourier } from "../../routes/telegram/courier.ts";
import { createPacer } from "../../routes/telegram/pacer.ts";
import { registerCommands, registerWebhook } from "../../routes/telegram/register.ts";
import { forgetScope } from "../../tools/index.ts";
import { adoptBot } from "../adoption.ts";
import { TOKEN_REFUSED } from "../checks.ts";
import type { Config } from "../config.ts";
import { configure } from "../configure.ts";
import { createInbox } from "../inbox.ts";
import { runJanitor } from "../janitor.ts";
import { createLog } from "../log.ts";
import { atMost, persist, repeat, type Leader } from "../loops.ts";
import { poll } from "../polling.ts";
import { openReporting } from "../reporting.ts";
import { edgeOf, openRuntime, type Runtime } from "../runtime.ts";
import { runScheduler } from "../scheduler.ts";
import { startWorker } from "../worker.ts";

const INBOX_SWEEP_MS = 10_000;

async function lead(edge: Edge, leader: Leader): Promise<void> {
  const { telegram, vault, log, settings } = edge;
  const { signal } = leader;
  const inbox = createInbox(edge, signal);
  await Promise.all([
    persist("connecting to Telegram", log, signal, () =>
      registerWebhook(telegram, vault, settings.publicUrl),
    ).then(() => (settings.publicUrl ? undefined : poll(edge, inbox, signal))),
    // Also with a webhook, for what was polled before the switch.
    repeat("inbox sweep", log, signal, INBOX_SWEEP_MS, inbox.resume),
    persist("registering commands", log, signal, () => registerCommands(telegram)),
    runScheduler(edge, leader),
    runJanitor(edge, leader),
  ]);
}

/** Waits out an outage, but a token that Telegram refuses ends the process. */
async function introduce(edge: Edge, config: Config, stopping: AbortController): Promise<void> {
  await persist("reaching Telegram", edge.log, stopping.signal, async () => {
    try {
      edge.log.info({ bot: (await edge.telegram.me()).username }, "connected to Telegram");
      await adoptBot(edge.db, config);
    } catch (error) {
      if (error instanceof Transient || !(error instanceof Fault)) throw error;
      return stopping.abort(error instanceof TelegramRefusal ? new Fault(TOKEN_REFUSED) : error);
    }
    if ((await listOwners(edge.db)).length > 0) return;
    // Printed, not logged: it is a secret for whoever is at the console.
    console.error(
      `\nSkye has no owner yet. Open this link to become the owner; it works once:\n${await claimLink(edge)}\n`,
    );
  });
}

async function serve(config: Config, runtime: Runtime, stopping: AbortController): Promise<void> {
  const { settings } = config;
  const { db, log } = runtime.backends;
  // Stored, because the process that is told to wait may not be the one that delivers.
  const telegram = createTelegramClient(config.telegram, (chatId, until) => {
    quieten(db, chatId, until).catch(() => {});
  });
  const edge = edgeOf(config, runtime, telegram);
  const reporting = await openReporting(settings, db, log);
  if (settings.SKYE_OWNER_IDS.length > 0) await setOwners(db, settings.SKYE_OWNER_IDS.map(Number));
  await edge.sandbox.start();

  let isReady = () => false;
  const http = await buildHttp(
    edge,
    { isReady: () => isReady(), metrics: reporting.metrics },
    settings.SKYE_TRUST_PROXY,
  );
  const address = await http
    .listen({ host: settings.SKYE_HOST, port: settings.SKYE_PORT })
    .catch((error: unknown) => {
      const { code } = error as NodeJS.ErrnoException;
      throw new Fault(
        `Cannot listen on ${settings.SKYE_HOST}:${settings.SKYE_PORT} (${code}). Set SKYE_HOST or SKYE_PORT.`,
      );
    });
  const worker = startWorker({
    db,
    log,
    storage: runtime.storage,
    handler: jobHandler(edge),
    courier: createCourier(edge, createPacer(settings.SKYE_TELEGRAM_RATE)),
    concurrency: settings.SKYE_CONCURRENT_TURNS,
    serves: (scopeId) => scopeId !== TERMINAL_SCOPE,
    onReport: reporting.onReport,
    forget: (scopeId) => forgetScope(edge, scopeId),
    lead: (leader) => lead(edge, leader),
  });
  isReady = worker.isReady;
  log.info({ address, updates: settings.SKYE_PUBLIC_URL ? "webhook" : "polling" }, "listening");
  void introduce(edge, config, stopping);

  if (!stopping.signal.aborted) await once(stopping.signal, "abort");
  log.info("stopping");
  await Promise.all([atMost(5000, http.close()), worker.stop()]);
  await reporting.close();
}

export async function start(): Promise<void> {
  const config = await configure(["telegram", "model"]);
  const stopping = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stopping.abort());
  const runtime = await openRuntime(config, createLog(config.settings.LOG_LEVEL));
  try {
    // An outage does not hold up the start: `introduce` tries again.
    await adoptBot(runtime.backends.db, config).catch((error: unknown) => {
      if (!(error instanceof TelegramOutage)) throw error;
    });
    await serve(config, runtime, stopping);
  } finally {
    await atMost(15_000, runtime.close());
  }
  if (stopping.signal.reason instanceof Fault) throw stopping.signal.reason;
}
