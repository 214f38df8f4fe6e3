import { sql, type RawBuilder } from "kysely";
import type { Agent } from "./agents.ts";
import type { Db } from "./database.ts";
import { FEW_FACTS, type Fact } from "./facts.ts";
import type { Job } from "./jobs.ts";
import { inPlace, type Place } from "./scopes.ts";
import { spentToday, type Account, type Spent } from "./usage.ts";

export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
  /** The provider's own data on the call, such as a thought signature. */
  extra?: unknown;
}

export type UserItem = {
  role: "user";
  text: string;
  /** Workspace paths. */
  pictures?: string[];
  /** Set where nobody asked anything, such as on a note of what an automation sent. */
  aside?: true;
  /** Asides directly before this one have been taken out of view. */
  afterGap?: true;
};

export type AssistantItem = {
  role: "assistant";
  text: string;
  calls: ToolCall[];
  /** The endpoint and model that wrote it, and so the only ones to get `reasoning` and `extra` back. */
  source: string;
  reasoning?: Record<string, unknown>;
  /** The endpoint ended it in the middle of its text, or of its last message's. */
  cut?: true;
  /** Its text came inside markers that only requests should hold. */
  marked?: true;
};

export type ToolItem = {
  role: "tool";
  callId: string;
  text: string;
  pictures?: string[];
  /** The model has to read a `result` or an `error`. `awaiting` a person's decision ends the turn. */
  status: "result" | "error" | "acknowledged" | "sent" | "awaiting";
  /** The turn has made this call before, and it brought nothing new. */
  repeat?: true;
};

export type Item = UserItem | AssistantItem | ToolItem;

export interface Entry {
  item: Item;
  replayed: boolean;
  said?: string;
}

export interface Row extends Entry {
  id: number;
  job_id: number;
}

export interface Conversation {
  startsAfter: number;
  summary: string | null;
}

export interface Context extends Conversation {
  /** The conversation since its summary, and all of this job's own items. */
  rows: Row[];
  agent: Agent | null;
  /** Every fact while they are few; one more than that shows that they are many. */
  facts: Fact[];
  spent: Spent;
  /** Most scopes have neither, and so need not be asked for them. */
  holds: { skills: boolean; connections: boolean };
}

/** Rows read for one request; a conversation nearing this is summarised, however short they are. */
export const MAX_ROWS = 1000;

const start = (place: Place) =>
  sql`coalesce((select starts_after from conversations where ${inPlace(place)}), 0)`;

/** What is left in memory of a tool's result that is too far back for any request to show. */
export const FADED_LENGTH = 600;

/** A row's item. Where `isFaded`, a tool's long result loses its middle, as `clip` would cut it. */
function itemUnless(isFaded: RawBuilder<unknown>): RawBuilder<Item> {
  const half = sql.lit(FADED_LENGTH / 2);
  // Each use of a json value parses it anew, so `offset 0` keeps the one parse from being inlined.
  return sql`case when not (${isFaded}) then item else coalesce((
    select (parsed || jsonb_build_object('text', concat(left(text, ${half}),
      E'\\n[… ', length(text) - 2 * ${half}, E' characters left out …]\\n', right(text, ${half}))))::json
    from (select item::jsonb as parsed offset 0) once, jsonb_extract_path_text(parsed, 'text') text
    where parsed->>'role' = 'tool' and length(text) > 2 * ${half}), item) end`;
}

/** All that a turn reads before its first request, in one query. Results behind the last `wholeBytes` are faded. */
export async function loadContext(
  db: Db,
  job: Job,
  account: Account,
  { replay, wholeBytes }: { replay: boolean; wholeBytes: number },
): Promise<Context> {
  const place = { scopeId: job.scope_id, topic: job.topic };
  // A job that has not opened has no rows, and `replayed` by itself has an index.
  const own = job.opened ? sql`job_id = ${job.id}` : sql`false`;
  const { rows } = await sql<Context>`
    select coalesce(c.starts_after, 0) as "startsAfter", case when ${replay} then c.summary end as summary,
      (select coalesce(json_agg(m order by id), '[]') from (
        select id, job_id, replayed,
          ${itemUnless(sql`sum(octet_length(item::text)) over (order by id desc) > ${wholeBytes}`)} as item
        from messages
        where ${inPlace(place)} and ${replay ? sql`id > coalesce(c.starts_after, 0) and (replayed or ${own})` : own}
        order by id desc limit ${sql.lit(MAX_ROWS)}
      ) m) as rows,
      (select to_json(a) from agents a where a.id = s.agent_id and a.scope_id = s.id) as agent,
      (select coalesce(json_agg(f order by id), '[]') from (
        select id, fact from facts where scope_id = s.id and s.memory_on limit ${sql.lit(FEW_FACTS + 1)}
      ) f) as facts,
      json_build_object('skills', exists (select from skills where scope_id = s.id),
        'connections', exists (select from connections where scope_id = s.id)
          or exists (select from connection_shares where scope_id = s.id)) as holds,
      ${spentToday(account)} as spent
    from scopes s left join conversations c on c.scope_id = s.id and c.topic = ${job.topic}
    where s.id = ${job.scope_id}`.execute(db);
  return rows[0]!;
}

/** Starts a new conversation. The old one stays stored, for search and export. */
export async function resetConversation(db: Db, place: Place): Promise<void> {
  await sql`insert into conversations (scope_id, topic, starts_after)
    values (${place.scopeId}, ${place.topic}, nextval('messages_id_seq'))
    on conflict (scope_id, topic) do update set starts_after = excluded.starts_after, summary = null`.execute(
    db,
  );
}

/** The oldest replayed rows after `afterId` and before `beforeId`, with long results faded. */
export async function rowsBetween(db: Db, place: Place, afterId: number, beforeId: number): Promise<Row[]> {
  const { rows } =
    await sql<Row>`select id, job_id, replayed, ${itemUnless(sql`octet_length(item::text) > 2000`)} as item from messages
    where ${inPlace(place)} and id > ${afterId} and id < ${beforeId} and replayed
    order by id limit ${sql.lit(MAX_ROWS)}`.execute(db);
  return rows;
}

/** Moves a conversation's start, unless it was reset, erased or summarised meanwhile. */
export async function saveSummary(
  db: Db,
  place: Place,
  from: Conversation,
  to: Conversation,
): Promise<boolean> {
  const { numAffectedRows } = await sql`insert into conversations (scope_id, topic, starts_after, summary)
    select scope_id, topic, id, ${to.summary} from messages
    where ${inPlace(place)} and id = ${to.startsAfter} for share
    on conflict (scope_id, topic) do update set starts_after = excluded.starts_after, summary = excluded.summary
    where conversations.starts_after = ${from.startsAfter}`.execute(db);
  return !!numAffectedRows;
}

/** The opening of the conversation's last turn for a person. */
export async function lastQuestion(db: Db, place: Place): Promise<(Row & { item: UserItem }) | undefined> {
  const { rows } = await sql<Row & { item: UserItem }>`select id, job_id, item, replayed from messages m
    where ${inPlace(place)} and id > ${start(place)} and (replayed or said is not null) and item->>'role' = 'user'
      and item->>'aside' is null
    order by id desc limit 1`.execute(db);
  return rows[0];
}

/** Takes a turn out of what later turns see. */
export async function withdrawTurn(db: Db, place: Place, first: Row): Promise<void> {
  await sql`update messages set replayed = false
    where ${inPlace(place)} and id >= ${first.id} and job_id = ${first.job_id}`.execute(db);
}

/** The text that an earlier job's turn began with. */
export async function openingOf(db: Db, place: Place, jobId: number): Promise<string | undefined> {
  const { rows } = await sql<Row>`select item from messages
    where ${inPlace(place)} and job_id = ${jobId} order by id limit 1`.execute(db);
  return rows[0]?.item.text;
}
