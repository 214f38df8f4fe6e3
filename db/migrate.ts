import { sql } from "kysely";
import type { Db } from "./database.ts";
import { Fault } from "./fault.ts";
import { core } from "./migrations/1-core.ts";
import { skills } from "./migrations/2-skills.ts";
import { automations } from "./migrations/3-automations.ts";
import { connections } from "./migrations/4-connections.ts";
import { installation } from "./migrations/5-installation.ts";
import { allowances } from "./migrations/6-allowances.ts";
import { files } from "./migrations/7-files.ts";

/** The schema's version is the number of these that have run. Append only. */
export const migrations: string[] = [core, skills, automations, connections, installation, allowances, files];

export async function migrate(db: Db): Promise<void> {
  await db.transaction().execute(async (tx) => {
    await sql`select pg_advisory_xact_lock(1, 2)`.execute(tx);
    await sql`create table if not exists migrations (version integer primary key)`.execute(tx);
    const applied = (await tx.selectFrom("migrations").select("version").execute()).length;
    if (applied > migrations.length) {
      throw new Fault(
        `The database has schema version ${applied}, and this Skye knows only ${migrations.length}. Upgrade Skye.`,
      );
    }
    for (const [index, statements] of migrations.slice(applied).entries()) {
      await sql.raw(statements).execute(tx);
      await tx
        .insertInto("migrations")
        .values({ version: applied + index + 1 })
        .execute();
    }
  });
}
