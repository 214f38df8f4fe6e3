import { sql } from "kysely";
import type { Db } from "./database.ts";

export interface Fact {
  id: number;
  fact: string;
}

/** Up to this many, every turn carries them all. */
export const FEW_FACTS = 30;

/** Trigram similarity from which two stems count as one word, misspelt or inflected. */
const SAME_WORD = 0.3;

export async function countFacts(db: Db, scopeId: number): Promise<number> {
  const { rows } = await sql<{
    count: number;
  }>`select count(*) from facts where scope_id = ${scopeId}`.execute(db);
  return rows[0]!.count;
}

/** Newest first. */
export async function factsPage(db: Db, scopeId: number, offset: number, limit: number): Promise<Fact[]> {
  const { rows } = await sql<Fact>`select id, fact from facts where scope_id = ${scopeId}
    order by id desc offset ${offset} limit ${limit}`.execute(db);
  return rows;
}

export async function findFact(db: Db, scopeId: number, id: number): Promise<Fact | undefined> {
  return db
    .selectFrom("facts")
    .select(["id", "fact"])
    .where("scope_id", "=", scopeId)
    .where("id", "=", id)
    .executeTakeFirst();
}

/** Returns its id, which is the old one where the fact was known. */
export async function addFact(db: Db, scopeId: number, fact: string): Promise<number> {
  const { rows } = await sql<Fact>`insert into facts (scope_id, fact) values (${scopeId}, ${fact})
    on conflict (scope_id, md5(lower(rtrim(fact, '.')))) do update set fact = excluded.fact returning id`.execute(
    db,
  );
  return rows[0]!.id;
}

/** Deletes one fact, or without an id all of them. Returns whether there was any. */
export async function deleteFacts(db: Db, scopeId: number, id?: number): Promise<boolean> {
  const all = db.deleteFrom("facts").where("scope_id", "=", scopeId);
  const { numDeletedRows } = await (
    id === undefined ? all : all.where("id", "=", id)
  ).executeTakeFirstOrThrow();
  return numDeletedRows > 0;
}

/**
 * Ranks facts by the query's words that they hold, each weighed by its rarity in this scope and by how
 * closely it matches. With `fill`, the newest facts make up the number.
 */
export async function searchFacts(
  db: Db,
  scopeId: number,
  query: string,
  limit: number,
  fill?: "newest",
): Promise<Fact[]> {
  // Only words with the same first letter are compared, which saves nine tenths of the work.
  const { rows } = await sql<Fact>`
    with asked as materialized (select unnest(tsvector_to_array(stems(${query}))) as word),
    known as materialized (
      select word, array_agg(id) as ids
      from (select id, unnest(tsvector_to_array(words)) as word from facts where scope_id = ${scopeId}) held
      where ascii(word) = any(array(select ascii(word) from asked)) group by word
    ),
    hits as (
      select id, max(closeness ^ 2 * ln(1 + 1000.0 / cardinality(ids))) as weight
      from asked join known on ascii(known.word) = ascii(asked.word),
        similarity(known.word, asked.word) as closeness, unnest(ids) as id
      where closeness >= ${sql.lit(SAME_WORD)} group by id, asked.word
    ),
    ranked as (
      (select id, sum(weight) as score from hits group by id order by score desc, id desc limit ${limit})
      union all
      (select id, 0 from facts where scope_id = ${scopeId} order by id desc limit ${fill ? limit : 0})
    )
    select id, fact from ranked join facts using (id) group by id, fact
    order by max(score) desc, id desc limit ${limit}`.execute(db);
  return rows;
}
