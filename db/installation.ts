import { sql } from "kysely";
import { dropHookSecrets } from "./automations.ts";
import { dropConnections } from "./connections.ts";
import type { Db } from "./database.ts";
import { Fault } from "./fault.ts";
import type { Vault } from "./vault.ts";

export const STOP_FIRST = "A running Skye uses this database. Stop every process first.";

/** Holds the leader's lock until the transaction ends, or throws where a running Skye has it. */
export async function requireStopped(tx: Db): Promise<void> {
  const { rows } = await sql`select where pg_try_advisory_xact_lock(1, 1)`.execute(tx);
  if (rows.length === 0) throw new Fault(STOP_FIRST);
}

export function secretCheck(vault: Vault): string {
  return vault.sign("installation", "check");
}

/** Returns the installation's id, once this process is known to hold the database's secret. */
export async function joinInstallation(db: Db, vault: Vault): Promise<string> {
  await db
    .insertInto("installation")
    .values({ secret_check: secretCheck(vault) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const found = await db.selectFrom("installation").selectAll().executeTakeFirstOrThrow();
  if (found.secret_check !== secretCheck(vault)) {
    throw new Fault(
      "SKYE_SECRET is not the one that this database was set up with. Put the original back. If it is lost, " +
        "`skye reset-credentials` drops the stored webhook secrets and connection credentials and keeps all else.",
    );
  }
  return found.id;
}

/** Undefined before the first start. */
export async function storedSecretCheck(db: Db): Promise<string | undefined> {
  return (await db.selectFrom("installation").select("secret_check").executeTakeFirst())?.secret_check;
}

/** Drops all that a lost secret sealed, and makes the vault's secret the database's. */
export async function resetCredentials(db: Db, vault: Vault): Promise<void> {
  await db.transaction().execute(async (tx) => {
    // A running process would go on sealing with the old secret.
    await requireStopped(tx);
    await dropHookSecrets(tx);
    await dropConnections(tx);
    await sql`delete from outbox where item->>'kind' = 'sealed'`.execute(tx);
    // Failed ones too, because an owner can retry those.
    await sql`update jobs set state = 'stopped', outcome = 'stopped', payload = null, finished_at = now()
      where kind = 'connections' and coalesce(payload->>'credentials', payload->>'code') is not null`.execute(
      tx,
    );
    await tx
      .updateTable("installation")
      .set({ secret_check: secretCheck(vault) })
      .execute();
  });
}
