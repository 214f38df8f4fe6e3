import { sql } from "kysely";
import type { Db } from "./database.ts";

export interface Found {
  at: Date;
  byPerson: boolean;
  excerpt: string;
  isWhole: boolean;
  /** How many match, with those that are not returned. */
  matches: number;
}

const MAX_RESULTS = 10;
const WHOLE_LENGTH = 600;
/** Trigrams are slow to compare, so the second try looks only this far back. */
const FUZZY_ROWS = 2000;

/** What was said in a scope, in any topic and before any reset: by stems, or failing that by trigrams. */
export async function searchHistory(db: Db, scopeId: number, query: string): Promise<Found[]> {
  const { rows } = await sql<Found>`
    with asked as materialized (
      select string_agg('''' || replace(replace(word, '\\', ''), '''', '''''') || ''''
        || case when length(word) > 3 then ':*' else '' end, '|')::tsquery as terms
      from unnest(tsvector_to_array(stems(${query}))) word
    ),
    earlier as not materialized (
      select * from messages where scope_id = ${scopeId} and said is not null
        and job_id not in (select id from jobs where scope_id = ${scopeId} and state = 'running')
    ),
    exact as (
      select id, count(*) over () as matches from earlier, asked where words @@ terms
      order by ts_rank(words, terms) desc, id desc limit ${sql.lit(MAX_RESULTS)}
    ),
    near as (
      select id, count(*) over () as matches from (select id, said from earlier order by id desc limit ${sql.lit(FUZZY_ROWS)}) recent
      where not exists (select from exact)
        and (word_similarity(${query}, left(said, 1000)) >= 0.4 or strpos(said, ${query}) > 0)
      order by id desc limit ${sql.lit(MAX_RESULTS)}
    )
    select created_at as at, item->>'role' = 'user' and item->>'aside' is null as "byPerson",
      matches, length(said) <= ${sql.lit(WHOLE_LENGTH)} as "isWhole",
      case when length(said) <= ${sql.lit(WHOLE_LENGTH)} or terms is null then left(said, ${sql.lit(WHOLE_LENGTH)})
        else left(ts_headline('russian', left(said, 50000), terms,
          'StartSel="", StopSel="", MaxFragments=2, MaxWords=40, MinWords=20'), 1000) end as excerpt
    from messages join (table exact union all table near) found using (id), asked order by id`.execute(db);
  return rows;
}
