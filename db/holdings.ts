/** What each table holds of a scope, and so what `/export` gives and `/erase` removes. */
import { sql, type RawBuilder } from "kysely";
import type { Db } from "./database.ts";
import type { Job } from "./jobs.ts";
import type { Schema } from "./schema.ts";
import type { Scope } from "./scopes.ts";
import { today } from "./usage.ts";

interface Holding {
  /** The columns to export. Without them the rows are work in progress or bookkeeping. */
  exports?: string;
  /** Finds a scope's rows, where their `scope_id` is not the whole of it. */
  owned?: (scope: Scope) => RawBuilder<unknown>;
  /** Which of them `/erase` leaves. `job` is the erasing one. */
  spares?: (job: Job) => RawBuilder<unknown>;
}

/** A person's lines and questions in groups are theirs too. */
const alsoBySender = ({ id, chat_id }: Scope) => sql`(scope_id = ${id} or sender_id = ${chat_id})`;

// A model's reasoning and its prose beside calls are private, and were never shown in the chat.
const MESSAGES = `created_at, topic, item->>'role' as role, said,
  case when item->>'role' <> 'assistant' then item->>'text' end as text,
  (select json_agg(json_build_object('name', call->'name', 'arguments', call->'arguments'))
    from json_array_elements(item->'calls') call) as calls`;

/** Null for a table that holds nothing of any scope. A new table does not compile until it is here. */
export const HOLDINGS: Record<keyof Schema, Holding | null> = {
  migrations: null,
  installation: null,
  bot: null,
  updates: null,
  inbox: null,
  invites: null,
  usage_totals: null,
  alerts: null,
  scopes: {
    exports: "kind, chat_id, title, access, language, timezone, model, agent_id, memory_on, created_at",
    owned: ({ id }) => sql`id = ${id}`,
    // It carries a ban. Its settings are reset instead.
    spares: () => sql`true`,
  },
  messages: { exports: MESSAGES },
  conversations: { exports: "topic, summary" },
  talk: { exports: "created_at, topic, line", owned: alsoBySender },
  dialogues: { owned: alsoBySender },
  facts: { exports: "created_at, fact" },
  agents: { exports: "id, name, description, instructions, model, tools" },
  // Exported as files.
  skill_files: { owned: ({ id }) => sql`skill_id in (select id from skills where scope_id = ${id})` },
  skills: { exports: "name, description" },
  workspaces: {},
  automation_runs: { exports: "automation_id, event, delivery" },
  automations: {
    exports:
      "id, created_at, topic, kind, name, task, verbatim, tools, paused, cron, timezone, next_run_at, header, filter",
  },
  approvals: {},
  standing_approvals: { exports: "server, tool" },
  connection_shares: { exports: "connection_id" },
  connections: { exports: "id, name, host" },
  // Or erasing would renew the quota.
  usage: { exports: "day::text, tokens", spares: () => sql`day = ${today}` },
  member_usage: { exports: "day::text, tokens", owned: alsoBySender, spares: () => sql`day = ${today}` },
  // The edit that takes the confirmation's button away.
  outbox: { spares: ({ id }) => sql`created_at = (select created_at from jobs where id = ${id})` },
  queued_chunks: { owned: ({ id }) => sql`file_id in (select id from queued_files where scope_id = ${id})` },
  queued_files: {},
  // What was sent after the request to erase is still answered.
  jobs: { spares: ({ id }) => sql`id >= ${id} and origin <> 'automation'` },
};

/** Few, because one message can be hundreds of kilobytes. */
const ROWS_AT_ONCE = 50;

const held = Object.entries(HOLDINGS).flatMap(([table, holding]) => (holding ? [{ table, ...holding }] : []));
const rowsOf = ({ owned }: Holding, scope: Scope) => owned?.(scope) ?? sql`scope_id = ${scope.id}`;

/** Every row to export, table by table and oldest first. Its cursors need a transaction. */
export async function* exportRows(tx: Db, scope: Scope): AsyncGenerator<{ table: string; row: unknown }> {
  for (const holding of held) {
    const { table, exports } = holding;
    if (!exports) continue;
    const isHistory = table === "messages";
    await sql`declare exported no scroll cursor for select ${sql.raw(isHistory ? `id, ${exports}` : exports)}
      from ${sql.table(table)} where ${rowsOf(holding, scope)} order by ${sql.raw(isHistory ? "topic, id" : "1")}`.execute(
      tx,
    );
    for (let count = ROWS_AT_ONCE; count === ROWS_AT_ONCE;) {
      const { rows } = await sql`fetch ${sql.lit(ROWS_AT_ONCE)} from exported`.execute(tx);
      for (const row of rows) yield { table, row };
      count = rows.length;
    }
    await sql`close exported`.execute(tx);
  }
}

export async function eraseRows(tx: Db, scope: Scope, job: Job): Promise<void> {
  for (const holding of held) {
    const spared = holding.spares?.(job) ?? sql`false`;
    await sql`delete from ${sql.table(holding.table)} where ${rowsOf(holding, scope)} and not (${spared})`.execute(
      tx,
    );
  }
  await sql`update scopes set title = default, language = default, timezone = default, model = default,
    agent_id = default, memory_on = default where id = ${scope.id}`.execute(tx);
  // Every process drops what it holds of the chat in memory.
  await sql`select pg_notify('skye', ${`erased:${scope.id}`})`.execute(tx);
}
