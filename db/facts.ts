import { sql } from "kysely";
import type { Db } from "./database.ts";

export interface Fact {
  id: number;
  fact: string;
}

/** Up to this many, every turn carries them all. */
export const FEW_FACTS = 30;

export async function searchFacts(db: Db, scopeId: number, query: string, limit: number): Promise<Fact[]> {
  const { rows } = await sql<Fact>`select id, fact from facts where scope_id = ${scopeId}
    order by word_similarity(${query}, fact) desc limit ${limit}`.execute(db);
  return rows;
}
