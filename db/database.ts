import { Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { Transient } from "./fault.ts";
import type { Schema } from "./schema.ts";

/** The pool or a transaction; every query function takes either. */
export type Db = Kysely<Schema>;

const MAX_PREPARED_STATEMENTS = 500;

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
  if (error instanceof pg.DatabaseError) return /^(22|23|42|54)/.test(error.code ?? "");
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

export function openDatabase(url: string): Db {
  // `min` keeps one connection open, which tells others that a private cluster is still in use.
  const pool = new pg.Pool({ ...clientSettings(url), min: 1, max: 10, idleTimeoutMillis: 300_000 });
  // A broken connection also fails its query; unheard, the event would end the process.
  pool.on("error", () => {});
  const statementNames = new Map<string, string>();
  const clients = new WeakMap<pg.PoolClient, object>();

  // Planning costs more than running most of Skye's queries, and kysely does not name statements.
  function nameOf(text: string): string | undefined {
    if (!statementNames.has(text) && statementNames.size < MAX_PREPARED_STATEMENTS) {
      statementNames.set(text, `s${statementNames.size}`);
    }
    return statementNames.get(text);
  }

  async function adopt(client: pg.PoolClient): Promise<object> {
    client.on("error", () => {});
    const adapter = {
      release: () => client.release(),
      query: (text: string, values: unknown[]) =>
        client
          .query({
            text,
            name: values.length > 0 ? nameOf(text) : undefined,
            values: values.map((value) => (typeof value === "string" ? clean(value) : value)),
          })
          .catch(noteOutage),
    };
    try {
      // A frozen process must not keep its row locks.
      await client.query("set idle_in_transaction_session_timeout = '15s'; set jit = off");
    } catch (error) {
      client.release(true);
      throw error;
    }
    clients.set(client, adapter);
    return adapter;
  }

  const preparing = {
    end: () => pool.end(),
    async connect() {
      const client = await pool.connect().catch(noteOutage);
      return clients.get(client) ?? adopt(client).catch(noteOutage);
    },
  };
  return new Kysely<Schema>({ dialect: new PostgresDialect({ pool: preparing as unknown as pg.Pool }) });
}
