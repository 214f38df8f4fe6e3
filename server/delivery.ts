/** Empties the outbox: each chat's items in order, and every chat in a lane of its own. */
import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import type { Db } from "../db/database.ts";
import { markUndeliverable, nextDelivery, scopesWithDeliveries, type Delivery } from "../db/outbox.ts";
import type { Session } from "../db/session.ts";
import { TelegramOutage, TelegramRefusal } from "../routes/telegram/client.ts";
import type { Courier } from "../routes/telegram/courier.ts";
import { createLanes } from "./lanes.ts";
import { atMost, backoffMs, pause } from "./loops.ts";

export interface DeliverySettings {
  db: Db;
  log: Logger;
  courier: Courier;
  serves(scopeId: number): boolean;
}

export interface Deliverer {
  wake(this: void, scopeId: number): void;
  sweep(this: void): Promise<void>;
  /** Goes on for at most `graceMs`, then waits for the sends that are under way. */
  drain(graceMs: number): Promise<void>;
}

const MAX_AGE_MS = 24 * 3600_000;
const MAX_OWN_FAILURES = 5;

export function createDeliverer(settings: DeliverySettings, session: Session): Deliverer {
  const { db, log, courier } = settings;
  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, session.signal]);
  setMaxListeners(0, signal);
  const leader = { signal, isAlive: () => session.isAlive() };

  /** Telegram's trouble passes, so an item outwaits a day of it. A fault of our own will not pass. */
  function isHopeless(delivery: Delivery, error: unknown, failures: number): boolean {
    const isTelegrams = error instanceof TelegramOutage || error instanceof TelegramRefusal;
    return (
      failures >= MAX_OWN_FAILURES &&
      (!isTelegrams || Date.now() - delivery.created_at.getTime() > MAX_AGE_MS)
    );
  }

  async function empty(scopeId: number): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      const delivery = await nextDelivery(db, scopeId);
      if (!delivery) return;
      try {
        if ((await courier(delivery, leader)) === "settled" && !delivery.more) return;
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        log.warn({ err: error, scope: scopeId }, "delivery failed");
        if (isHopeless(delivery, error, ++failures)) await markUndeliverable(db, delivery.id, "Kept failing");
        await pause(backoffMs(failures, error), signal);
      }
    }
  }

  const lanes = createLanes(Infinity, (scopeId) =>
    empty(scopeId).catch((error: unknown) => log.warn({ err: error, scope: scopeId }, "delivery failed")),
  );
  function wake(scopeId: number): void {
    if (settings.serves(scopeId)) lanes.wake(scopeId);
  }

  async function sweep(): Promise<void> {
    for (const scopeId of await scopesWithDeliveries(db)) if (!lanes.has(scopeId)) wake(scopeId);
  }

  return {
    wake,
    sweep,
    async drain(graceMs) {
      await atMost(
        graceMs,
        sweep()
          .catch(() => {})
          .then(() => lanes.idle()),
      );
      stopping.abort();
      await atMost(5000, lanes.idle());
    },
  };
}
