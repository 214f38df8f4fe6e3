/** Keeps a lock connection, and on it the dispatcher and, in one process, the leader's duties. */
import { once } from "node:events";
import type { Logger } from "pino";
import { openSession } from "../db/session.ts";
import { createDeliverer, type Deliverer, type DeliverySettings } from "./delivery.ts";
import { createDispatcher, type DispatchSettings, type Dispatcher } from "./dispatcher.ts";
import { atMost, pause, repeat, type Leader } from "./loops.ts";
import type { Storage } from "./storage.ts";

export interface WorkerSettings extends DispatchSettings, DeliverySettings {
  log: Logger;
  storage: Storage;
  /** Drops what the process holds in memory of an erased chat, or of all chats. */
  forget?(scopeId?: number): void;
  /** What runs beside delivery in the leader, until its signal aborts. Without it, no leader lock is needed. */
  lead?(this: void, leader: Leader): Promise<unknown>;
}

export interface Worker {
  isReady(this: void): boolean;
  stop(): Promise<void>;
}

const SWEEP_MS = 2000;
const ELECTION_MS = 500;
const RECONNECT_MS = 250;
/** Time for the last leader to record what Telegram took during an outage, which would otherwise be repeated. */
const RECORDING_MS = 2000;
/** Together these stay under the ten seconds that most supervisors wait. */
const TURN_GRACE_MS = 6000;
const DELIVERY_GRACE_MS = 1000;

export function startWorker(settings: WorkerSettings): Worker {
  const { log, storage, lead } = settings;
  const stopping = new AbortController();
  let isAlive = () => false;
  let isDown = false;
  let sessions = 0;

  async function runSession(): Promise<void> {
    let dispatcher: Dispatcher | undefined;
    let deliverer: Deliverer | undefined;
    const session = await openSession(storage, (kind, id) => {
      if (kind === "job") dispatcher?.wake(id);
      else if (kind === "void") dispatcher?.abort(id);
      else if (kind === "erased") settings.forget?.(id);
      else deliverer?.wake(id);
    });
    // An erasure may have gone unheard between two sessions.
    if (sessions > 0) settings.forget?.();
    if (isDown) log.info("the database is back");
    [isAlive, isDown] = [() => session.isAlive(), false];
    const signal = AbortSignal.any([stopping.signal, session.signal]);
    const { sweep, withChat } = (dispatcher = createDispatcher(settings, session));

    async function campaign(): Promise<void> {
      if (sessions++ > 0) await pause(RECORDING_MS, signal);
      while (lead && !signal.aborted && !(await session.lockLeader())) await pause(ELECTION_MS, signal);
      if (signal.aborted) return;
      deliverer = createDeliverer(settings, session);
      await Promise.all([
        repeat("outbox sweep", log, signal, SWEEP_MS, deliverer.sweep),
        lead?.({ signal, withChat }),
      ]);
    }

    const duties = Promise.all([repeat("job sweep", log, signal, SWEEP_MS, sweep), campaign()]).catch(
      (error: unknown) => {
        log.warn({ err: error }, "giving up this process's locks");
        return session.close();
      },
    );
    if (!signal.aborted) await once(signal, "abort");
    await dispatcher.drain(session.signal.aborted ? 0 : TURN_GRACE_MS);
    await deliverer?.drain(session.signal.aborted ? 0 : DELIVERY_GRACE_MS);
    await atMost(1000, duties);
    await atMost(1000, session.close());
  }

  async function keep(): Promise<void> {
    while (!stopping.signal.aborted) {
      try {
        await runSession();
      } catch (error) {
        if (!isDown) log.error({ err: error }, "the database is away");
        isDown = true;
        await pause(RECONNECT_MS, stopping.signal);
        await storage.cluster
          ?.ensureRunning()
          .catch((err: unknown) => log.error({ err }, "cannot start PostgreSQL"));
      }
    }
  }

  const kept = keep();
  return {
    isReady: () => !stopping.signal.aborted && isAlive(),
    stop() {
      stopping.abort();
      return kept;
    },
  };
}
