/** Copying all rows out and in. It needs no PostgreSQL programs and no superuser, and crosses major versions. */
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import copy from "pg-copy-streams";
import type { Bot } from "./bot.ts";
import { clientSettings } from "./database.ts";
import { Fault } from "./fault.ts";
import { STOP_FIRST } from "./installation.ts";
import { migrations } from "./migrate.ts";

export interface Contents {
  /** How many migrations had run. */
  schema: number;
  tables: string[];
  sequences: Record<string, number>;
}

export interface Snapshot extends AsyncDisposable {
  contents: Contents;
  secretCheck: string | undefined;
  bot: Bot | undefined;
  counts: { chats: number; messages: number };
  /** In COPY's text format. */
  rowsOf(table: string): Readable;
}

/** One transaction: disposing of it before `commit` leaves the database as it was. */
export interface Load extends AsyncDisposable {
  /** Whether Skye has been set up in this database. */
  isOccupied: boolean;
  /** Replaces Skye's tables with empty ones of the given version. */
  prepare(contents: Contents): Promise<void>;
  add(table: string, rows: AsyncIterable<Buffer>): Promise<void>;
  /** Checks the rows against each other. */
  verify(): Promise<void>;
  commit(): Promise<void>;
}

const quote = pg.escapeIdentifier;
const MIGRATIONS_TABLE = "create table migrations (version integer primary key)";

/** What Skye's migrations make. Anything else in the database is someone else's, and is left alone. */
function ownNames(kind: "table" | "sequence" | "function"): string[] {
  const statements = [MIGRATIONS_TABLE, ...migrations].join();
  return [...statements.matchAll(new RegExp(`create ${kind} (\\w+)`, "g"))].map(([, name]) => name!);
}

/** A connection without the usual time limits, in a transaction. */
async function begin(url: string, mode: string): Promise<pg.Client> {
  const client = new pg.Client({ ...clientSettings(url), query_timeout: undefined });
  client.on("error", () => {});
  await client.connect();
  await client.query(`begin ${mode}; set local statement_timeout = 0; set local lock_timeout = '30s';
    set local idle_in_transaction_session_timeout = 0; set local datestyle = iso; set local client_encoding = utf8`);
  return client;
}

async function ownTables(client: pg.Client): Promise<string[]> {
  const text = "select name from unnest($1::text[]) name where to_regclass(name) is not null";
  return (await client.query<{ name: string }>(text, [ownNames("table")])).rows.map(({ name }) => name);
}

async function secretCheckOf(client: pg.Client, tables: string[]): Promise<string | undefined> {
  if (!tables.includes("installation")) return undefined;
  return (await client.query<{ secret_check: string }>("table installation")).rows[0]?.secret_check;
}

async function botOf(client: pg.Client, tables: string[]): Promise<Bot | undefined> {
  if (!tables.includes("bot")) return undefined;
  return (await client.query<Bot>("select id, username from bot")).rows[0];
}

/** Messages are those said in a chat, without the model's workings. */
async function countsOf(client: pg.Client): Promise<Snapshot["counts"]> {
  const text =
    "select (select count(*) from scopes) as chats, (select count(said) from messages) as messages";
  return (await client.query<Snapshot["counts"]>(text)).rows[0]!;
}

export async function openSnapshot(url: string): Promise<Snapshot> {
  await using cleanup = new AsyncDisposableStack();
  const client = cleanup.adopt(await begin(url, "isolation level repeatable read read only"), (c) => c.end());
  const tables = await ownTables(client);
  if (!tables.includes("installation")) throw new Fault("This database holds nothing of Skye's.");
  const schema = (await client.query("table migrations")).rows.length;
  if (schema > migrations.length) throw new Fault("The database is newer than this Skye. Upgrade Skye.");
  const { rows } = await client.query<{ name: string; value: number }>(
    `select sequencename as name, last_value as value from pg_sequences
    where last_value is not null and to_regclass(format('%I.%I', schemaname, sequencename)) in (
      select to_regclass(name) from unnest($1::text[]) name
      union select objid from pg_depend where refobjid = any($2::regclass[]))`,
    [ownNames("sequence"), tables],
  );
  const secretCheck = await secretCheckOf(client, tables);
  const [bot, counts] = [await botOf(client, tables), await countsOf(client)];
  const held = cleanup.move();
  return {
    contents: { schema, tables, sequences: Object.fromEntries(rows.map(({ name, value }) => [name, value])) },
    secretCheck,
    bot,
    counts,
    rowsOf: (table) => client.query(copy.to(`copy ${quote(table)} to stdout`)),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}

export async function openLoad(url: string): Promise<Load> {
  await using cleanup = new AsyncDisposableStack();
  const client = cleanup.adopt(await begin(url, ""), (c) => c.end());
  // The leader's lock shows a running Skye; the other makes one that starts now wait.
  const locked = "select where pg_try_advisory_xact_lock(1, 1) and pg_try_advisory_xact_lock(1, 2)";
  if ((await client.query(locked)).rowCount === 0) throw new Fault(STOP_FIRST);
  const found = await ownTables(client);
  if (found.length > 0 && !found.includes("installation")) {
    throw new Fault(`The table ${found[0]} here is another program's. Give Skye a database of its own.`);
  }
  let foreignKeys: { drop: string; add: string }[] = [];
  const held = cleanup.move();
  return {
    isOccupied: found.length > 0,
    async prepare({ schema, sequences }) {
      for (const kind of found.length > 0 ? (["table", "sequence", "function"] as const) : []) {
        await client.query(`drop ${kind} if exists ${ownNames(kind).join()} cascade`);
      }
      for (const text of [MIGRATIONS_TABLE, ...migrations.slice(0, schema)]) await client.query(text);
      // Tables refer to each other in a circle, so no order of loading would satisfy their keys.
      ({ rows: foreignKeys } = await client.query(
        `select format('alter table %s drop constraint %I', conrelid::regclass, conname) as drop,
          format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)) as add
        from pg_constraint where contype = 'f' and conrelid = any($1::regclass[])`,
        [await ownTables(client)],
      ));
      for (const { drop } of foreignKeys) await client.query(drop);
      for (const entry of Object.entries(sequences)) await client.query("select setval($1, $2)", entry);
    },
    add: (table, rows) => pipeline(rows, client.query(copy.from(`copy ${quote(table)} from stdin`))),
    async verify() {
      for (const { add } of foreignKeys) await client.query(add);
      await client.query(`analyze ${(await ownTables(client)).join()}`);
    },
    async commit() {
      await client.query("commit");
    },
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}
