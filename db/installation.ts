import type { Db } from "./database.ts";
import { Fault } from "./fault.ts";
import type { Vault } from "./vault.ts";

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
