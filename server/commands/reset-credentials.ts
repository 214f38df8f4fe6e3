import { resetCredentials, secretCheck, storedSecretCheck } from "../../db/installation.ts";
import { openVault } from "../../db/vault.ts";
import { loadConfig } from "../configure.ts";
import { openStorage, readSecret } from "../storage.ts";

export async function reset(): Promise<void> {
  const config = loadConfig();
  await using storage = await openStorage(config);
  const vault = openVault(await readSecret(config));
  const stored = await storedSecretCheck(storage.db);
  if (!stored || stored === secretCheck(vault)) {
    return console.log("The secret fits this database, so nothing was dropped.");
  }
  await resetCredentials(storage.db, vault);
  console.log(
    "The database now uses the present secret. Webhooks refuse their senders until they get a new secret in\n" +
      "/automations, connections must be added again, and buttons on earlier messages no longer work.",
  );
}
