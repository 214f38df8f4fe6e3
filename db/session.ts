import pg from "pg";
import { clientSettings } from "./database.ts";
import { Fault } from "./fault.ts";
import { checkShape, type Shape } from "./shape.ts";

/** Sent by triggers, so that whoever writes a row need not think of waking anyone. */
export type Notification = "job" | "outbox" | "void" | "erased";

/** A process's one dedicated connection: it holds all advisory locks and hears notifications. */
export interface Session {
  /** Aborts when the connection, and so every lock, is lost. */
  signal: AbortSignal;
  /** False from the moment the locks may have timed out, even if the loss has not been heard yet. */
  isAlive(): boolean;
  /** Returns a claim higher than any earlier holder's, or null when another process has the chat. */
  lockChat(scopeId: number): Promise<number | null>;
  unlockChat(scopeId: number): Promise<void>;
  lockLeader(): Promise<boolean>;
  close(): Promise<void>;
}

const HEARTBEAT_MS = 2000;
const LOCK_TIMEOUT_MS = 15_000;

/** A session lasts only while the tables fit `shape`, so that an outdated process leaves the work to others. */
export async function openSession(
  { url, shape }: { url: string; shape: Shape },
  onNotification: (kind: Notification, id: number) => void,
): Promise<Session> {
  // Pipelined, or in a crowd each lock would wait a turn of the event loop for the one before.
  const client = new pg.Client({ ...clientSettings(url), query_timeout: LOCK_TIMEOUT_MS, pipeline: true });
  const lost = new AbortController();
  let heardAt = performance.now();

  async function close(): Promise<void> {
    clearInterval(heartbeat);
    lost.abort(new Fault("The lock connection was lost"));
    await client.end();
  }

  async function use<T>(request: () => Promise<T>): Promise<T> {
    const askedAt = performance.now();
    try {
      const answer = await request();
      heardAt = askedAt;
      return answer;
    } catch (error) {
      // After a failure nobody knows which locks are held, so all are given up.
      void close();
      throw error;
    }
  }

  async function ask<Row extends object>(query: pg.QueryConfig): Promise<Row | undefined> {
    return (await use(() => client.query<Row>(query))).rows?.[0];
  }

  const beat = () => use(() => checkShape(client, shape));
  const heartbeat = setInterval(() => void beat().catch(() => {}), HEARTBEAT_MS);
  client.on("error", () => void close());
  client.on("notification", ({ payload = "" }) => {
    const [kind, id] = payload.split(":");
    onNotification(kind as Notification, Number(id));
  });
  try {
    await client.connect();
    await ask({ text: `set idle_session_timeout = ${LOCK_TIMEOUT_MS}; listen skye` });
    await beat();
  } catch (error) {
    await close();
    throw error;
  }

  return {
    signal: lost.signal,
    isAlive: () => !lost.signal.aborted && performance.now() - heardAt < LOCK_TIMEOUT_MS,
    async lockChat(scopeId) {
      const text = "select nextval('claims') as claim where pg_try_advisory_lock($1::bigint)";
      return (await ask<{ claim: number }>({ name: "lock", text, values: [scopeId] }))?.claim ?? null;
    },
    async unlockChat(scopeId) {
      await ask({ name: "unlock", text: "select pg_advisory_unlock($1::bigint)", values: [scopeId] });
    },
    // Two-part keys never collide with the chats' one-part keys.
    lockLeader: async () => !!(await ask({ text: "select where pg_try_advisory_lock(1, 1)" })),
    close,
  };
}
