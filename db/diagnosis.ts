/** What `skye doctor` asks of the database. Nothing here changes it. */
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { sql } from "kysely";
import pg from "pg";
import { clientSettings, type Db } from "./database.ts";

export interface Diagnosis {
  version: number;
  /** How many migrations have run. */
  schema: number;
  encoding: string;
  locale: string;
  lowersCyrillic: boolean;
  hasTrigrams: boolean;
  mayCreate: boolean;
}

const NOTIFICATION_TIMEOUT_MS = 3000;

export async function diagnose(db: Db): Promise<Diagnosis> {
  // The letters are made from bytes, because a statement that holds them fails in some encodings.
  const { rows } = await sql<Diagnosis>`select
    current_setting('server_version_num')::integer / 10000 as version,
    (to_regclass('migrations') is not null)::integer as schema,
    getdatabaseencoding() as encoding, datctype as locale,
    case getdatabaseencoding() when 'UTF8' then lower(convert_from('\\xd096', 'UTF8') collate "default")
      = convert_from('\\xd0b6', 'UTF8') else false end as "lowersCyrillic",
    exists (select from pg_available_extensions where name = 'pg_trgm') as "hasTrigrams",
    coalesce(has_schema_privilege(current_schema(), 'create'), false) and (has_database_privilege(oid, 'create')
      or exists (select from pg_extension where extname = 'pg_trgm')) as "mayCreate"
    from pg_database where datname = current_database()`.execute(db);
  const found = rows[0]!;
  return {
    ...found,
    schema: found.schema && (await db.selectFrom("migrations").select("version").execute()).length,
  };
}

/** Whether a lock keeps a second connection out and a notification arrives. Most poolers break both. */
export async function keepsSessions(url: string): Promise<boolean> {
  await using cleanup = new AsyncDisposableStack();

  async function connect(): Promise<pg.Client> {
    const client = new pg.Client(clientSettings(url)).on("error", () => {});
    await client.connect();
    return cleanup.adopt(client, () => client.end());
  }

  const [first, second] = [await connect(), await connect()];
  const key = randomInt(2 ** 31);
  await first.query(`select pg_advisory_lock(2, ${key}); listen doctor_${key}`);
  // A pooler's own connection would keep both after ours has closed.
  cleanup.defer(async () => {
    await first.query(`select pg_advisory_unlock(2, ${key}); unlisten doctor_${key}`);
  });
  if ((await second.query(`select where pg_try_advisory_xact_lock(2, ${key})`)).rowCount) return false;
  const signal = AbortSignal.timeout(NOTIFICATION_TIMEOUT_MS);
  const heard = once(first, "notification", { signal }).catch(() => null);
  await second.query(`notify doctor_${key}`);
  return !!(await heard);
}
