/** Keeps waits out of the accepting transaction, which holds one of the few connections that all chats share. */
import type { Db } from "../../db/database.ts";
import { Fault, Transient } from "../../db/fault.ts";
import type { Edge } from "../edge.ts";
import type { TelegramClient } from "./client.ts";

const MAX_ROUNDS = 20;

/**
 * Runs `task` in a transaction, with an edge that never waits in it. Where the task asks Telegram or walks a
 * workspace, the transaction is rolled back, the answer is fetched, and the task runs again and gets it at once.
 */
export async function transactWithoutWaiting<T>(
  edge: Edge,
  task: (tx: Db, edge: Edge) => Promise<T>,
): Promise<T> {
  const { db, telegram, workspaces } = edge;
  const answers = new Map<string, Promise<unknown>>();
  const wanted = new Map<string, () => Promise<unknown>>();
  let isCommitted = false;

  function lookUp<Answer>(key: string, fetch: () => Promise<Answer>): Promise<Answer> {
    if (isCommitted) return fetch();
    if (answers.has(key)) return answers.get(key) as Promise<Answer>;
    wanted.set(key, fetch);
    return Promise.reject(new Transient("Not looked up yet"));
  }

  const call: TelegramClient["call"] = (method, payload, options) =>
    lookUp(`${method} ${JSON.stringify(payload)}`, () => telegram.call(method, payload, options));
  const quickEdge: Edge = {
    ...edge,
    telegram: { ...telegram, call, me: () => lookUp("me", () => telegram.me()) },
    // Not by its id: a scope that is new gets another on each try.
    workspaces: { ...workspaces, glance: (id) => lookUp("glance", () => workspaces.glance(id)) },
  };

  for (let round = 1; ; round++) {
    try {
      const result = await db.transaction().execute(async (tx) => {
        const outcome = await task(tx, quickEdge);
        // The task may have caught the refusal, and gone on as if the answer were no.
        if (wanted.size > 0) throw new Transient("Not looked up yet");
        return outcome;
      });
      isCommitted = true;
      return result;
    } catch (error) {
      if (wanted.size === 0) throw error;
      if (round > MAX_ROUNDS) throw new Fault("An update kept asking for new look-ups");
      for (const [key, fetch] of wanted) answers.set(key, fetch());
      wanted.clear();
      await Promise.allSettled(answers.values());
    }
  }
}
