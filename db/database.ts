import { Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { Transient } from "./fault.ts";
import type { Schema } from "./schema.ts";
import { createPreparer, type Connection } from "./statements.ts";

/** The pool or a transaction; every query function takes either. */
export type Db = Kysely<Schema>;

/** Postgres refuses NUL and lone surrogates, and people, models and programs produce both. */
function clean(text: string): string {
  return text.replaceAll("\0", "").toWellFormed();
}

/** The parameter for a `json` column. */
export function json(value: unknown): string {
  // JSON.stringify escapes both, in keys too. An escaped backslash is matched so that it is stepped over.
  return JSON.stringify(value).replace(/\\\\|\\u(0000|d[89a-f]..)/g, (all, code?: string) =>
    !code ? all : code === "0000" ? "" : "\ufffd",
  );
}

/** Errors on the way to Postgres. The driver gives them no type of their own. */
const outages = new WeakSet<object>();

function noteOutage(error: Error): never {
  if (!(error instanceof pg.DatabaseError || error instanceof TypeError)) outages.add(error);
  throw error;
}

/** True unless it is known to pass, like an outage, a full disk or a race. A bug is never retried without end. */
export function isPermanent(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) {
    // A trigger's plan from before a column changed its type, which goes with its connection.
    const isStalePlan = error.routine?.startsWith("plpgsql_param_eval");
    return !isStalePlan && /^(22|23|42|54)/.test(error.code ?? "");
  }
  return !(error instanceof Transient || outages.has(error as object));
}

export function clientSettings(url: string): pg.ClientConfig {
  const types = new pg.TypeOverrides();
  // Ids and counts fit a double: Telegram promises 52 bits.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return {
    connectionString: url,
    types,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    query_timeout: 120_000,
  };
}

/** Runs `task` on a connection of its own. */
export async function withClient<T>(url: string, task: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(clientSettings(url)).on("error", () => {});
  try {
    await client.connect();
    return await task(client);
  } finally {
    await client.end();
  }
}

/** `explain` runs when Postgres refuses a statement for good, and may throw the real cause in its place. */
export function openDatabase(url: string, explain = async () => {}): Db {
  // `min` keeps one connection open, which tells others that a private cluster is still in use.
  const pool = new pg.Pool({ ...clientSettings(url), min: 1, max: 10, idleTimeoutMillis: 300_000 });
  // A broken connection also fails its query; unheard, the event would end the process.
  pool.on("error", () => {});
  const connections = new WeakMap<pg.PoolClient, Connection>();
  const preparing = createPreparer();

  async function fail(error: Error): Promise<never> {
    if (error instanceof pg.DatabaseError && isPermanent(error)) await explain().catch(noteOutage);
    return noteOutage(error);
  }

  async function adopt(client: pg.PoolClient): Promise<Connection> {
    client.on("error", () => {});
    try {
      // A frozen process must not keep its row locks.
      await client.query("set idle_in_transaction_session_timeout = '15s'; set jit = off");
    } catch (error) {
      client.release(true);
      throw error;
    }
    const prepared = preparing(client);
    const connection: Connection = {
      ...prepared,
      query(text, values) {
        const cleaned = values.map((value) => (typeof value === "string" ? clean(value) : value));
        return prepared.query(text, cleaned).catch(fail);
      },
    };
    connections.set(client, connection);
    return connection;
  }

  const adapter = {
    end: () => pool.end(),
    async connect() {
      const client = await pool.connect().catch(noteOutage);
      return connections.get(client) ?? adopt(client).catch(noteOutage);
    },
  };
  return new Kysely<Schema>({ dialect: new PostgresDialect({ pool: adapter as unknown as pg.Pool }) });
}
