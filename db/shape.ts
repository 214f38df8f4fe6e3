/** Whether the tables still suit this process, after a newer replica has migrated them. */
import type pg from "pg";
import { Transient } from "./fault.ts";
import { HOLDINGS } from "./holdings.ts";

interface Column {
  table: string;
  name: string;
  /** The same for types that are read and written alike, such as `integer` and `bigint`. */
  kind: string;
  /** Whether an insert must give it a value. */
  isRequired: boolean;
}

export type Shape = Column[];

// Postgres counts `numeric` among the numbers, but the driver reads it as text. Its category U holds unrelated types.
const COLUMNS = `select listed as table, attname as name,
    case when typname = 'jsonb' then 'json' when typname = 'numeric' or typcategory = 'U' then typname::text
      else typcategory::text end as kind,
    attnotnull and not atthasdef and attidentity = '' as "isRequired"
  from unnest($1::text[]) listed
    join pg_attribute on attrelid = to_regclass(listed) and attnum > 0 and not attisdropped
    join pg_type on pg_type.oid = atttypid`;

export async function readShape(client: pg.Client): Promise<Shape> {
  const query = { name: "shape", text: COLUMNS, values: [Object.keys(HOLDINGS)] };
  return (await client.query<Column>(query)).rows;
}

function findMisfit(known: Shape, present: Shape): string | undefined {
  const byName = (shape: Shape) => new Map(shape.map((column) => [`${column.table}.${column.name}`, column]));
  const [before, after] = [byName(known), byName(present)];
  for (const [name, { kind }] of before) {
    if (!after.has(name)) return `${name} is gone`;
    if (after.get(name)!.kind !== kind) return `${name} has another type`;
  }
  for (const [name, { isRequired }] of after) {
    if (isRequired && !before.get(name)?.isRequired) return `${name} now needs a value`;
  }
  return undefined;
}

/** The fault is transient, because a newer process can do whatever this one was about to. */
export async function checkShape(client: pg.Client, known: Shape): Promise<void> {
  const misfit = findMisfit(known, await readShape(client));
  if (misfit) throw new Transient(`The database's tables no longer suit this Skye: ${misfit}. Upgrade Skye.`);
}
