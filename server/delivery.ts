/** Empties the outbox: each chat's items in order, and every chat in a lane of its own. */
import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import type { Db } from "../db/database.ts";
import { nextDelivery, scopesWithDeliveries, stepAside, type Delivery } from "../db/outbox.ts";
import type { Session } from "../db/session.ts";
import { backoffMs, TelegramOutage } from "../routes/telegram/client.ts";
import type { Courier } from "../routes/telegram/courier.ts";
import { createLanes } from "./lanes.ts";
import { atMost, pause } from "./loops.ts";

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

/** With the pauses between them, these take about 16 seconds. */
const MAX_FAILURES = 7;
/** For tries that fail slowly. */
const MAX_FAILING_MS = 55_000;

function keepsFailing(
  { failure, item, follows_trouble }: Delivery,
  failures: number,
  failingMs: number,
): boolean {
  // Once one file has stepped aside, those behind it are not given as long each.
  const tries = failure !== null ? 1 : item.kind === "file" && follows_trouble ? 2 : MAX_FAILURES;
  return failures >= tries || (failures > 1 && failingMs > MAX_FAILING_MS);
}

export function createDeliverer(settings: DeliverySettings, session: Session): Deliverer {
  const { db, log, courier } = settings;
  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, session.signal]);
  setMaxListeners(0, signal);
  const leader = { signal, isAlive: () => session.isAlive() };

  /** An item that alone fails lets the others pass. In an outage all keep their order, however long it lasts. */
  async function stepAsideIfAlone(delivery: Delivery): Promise<boolean> {
    try {
      if (delivery.failure === null && delivery.item.kind !== "delete")
        await courier.announceDelay(delivery, leader);
    } catch {
      return false;
    }
    await stepAside(db, delivery.id);
    return true;
  }

  async function empty(scopeId: number): Promise<void> {
    let streak = { part: "", since: 0, failures: 0 };
    while (!signal.aborted) {
      const delivery = await nextDelivery(db, scopeId);
      if (!delivery) return;
      const part = `${delivery.id}:${delivery.parts_sent}`;
      if (streak.part !== part) streak = { part, since: performance.now(), failures: 0 };
      try {
        if ((await courier.deliver(delivery, leader)) === "settled" && !delivery.more) return;
      } catch (error) {
        if (signal.aborted) return;
        log.warn({ err: error, scope: scopeId }, "delivery failed");
        // Being told to wait is no failure of the item's.
        if (error instanceof TelegramOutage && error.retryAfterMs > 0) streak.part = "";
        else if (keepsFailing(delivery, ++streak.failures, performance.now() - streak.since)) {
          if (await stepAsideIfAlone(delivery)) continue;
        }
        await pause(backoffMs(streak.failures, error), signal);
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
