import { statfs } from "node:fs/promises";
import { describeBot, storedBot } from "../../db/bot.ts";
import type { Db } from "../../db/database.ts";
import { diagnose, keepsSessions, type Diagnosis } from "../../db/diagnosis.ts";
import { secretCheck, storedSecretCheck } from "../../db/installation.ts";
import { migrations } from "../../db/migrate.ts";
import { readQueues } from "../../db/queues.ts";
import { listOwners } from "../../db/scopes.ts";
import { openVault } from "../../db/vault.ts";
import { botMismatch } from "../bot.ts";
import type { Config } from "../config.ts";
import { connectStorage, findSecret } from "../storage.ts";
import { examine, fault, ok, reasonFor, warning, type Finding, type Verdict } from "./finding.ts";

const OLDEST_VERSION = 15;
const LATE_SECONDS = 300;
const LOW_DISK_GB = 1;

function judgeServer({ version, schema, hasTrigrams, mayCreate }: Diagnosis): Verdict {
  if (version < OLDEST_VERSION)
    return fault(`Version ${version} is too old. Use ${OLDEST_VERSION} or newer.`);
  if (schema > migrations.length) return fault("A newer Skye has used this database. Upgrade Skye.");
  if (!hasTrigrams) return fault("The pg_trgm extension is missing. Install PostgreSQL's contrib package.");
  if (schema === migrations.length) return ok(`Version ${version}, with the current schema.`);
  if (!mayCreate) return fault("Skye's user may not create tables here. Make it the database's owner.");
  return ok(`Version ${version}. The next start ${schema > 0 ? "upgrades" : "creates"} the tables.`);
}

function judgeLocale({ encoding, locale, lowersCyrillic }: Diagnosis): Verdict {
  const remedy =
    "Make a database with `createdb -T template0 -E UTF8 --locale=C.UTF-8`, and move to it with `skye backup` and `skye restore`.";
  if (!["UTF8", "SQL_ASCII"].includes(encoding))
    return fault(`${encoding} cannot hold every message. ${remedy}`);
  return lowersCyrillic && !["C", "POSIX"].includes(locale)
    ? ok(`${encoding} with ${locale} can search Russian.`)
    : warning(
        `${encoding} with ${locale} knows only Latin letters, so search in Russian will miss. ${remedy}`,
      );
}

async function checkPooler(url: string): Promise<Verdict> {
  return (await keepsSessions(url))
    ? ok("Locks hold and notifications arrive.")
    : fault(
        "A pooler breaks Skye's locks. Point DATABASE_URL at Postgres itself, or at a pooler in session mode.",
      );
}

async function checkSecret(config: Config, db: Db): Promise<Verdict> {
  const [secret, stored] = await Promise.all([findSecret(config), storedSecretCheck(db)]);
  if (!stored) return ok("The first start will record it.");
  return secret && secretCheck(openVault(secret)) === stored
    ? ok("It fits the database.")
    : fault(
        "It is not this database's. Put the original SKYE_SECRET back or, if it is lost, run `skye reset-credentials`.",
      );
}

async function checkBot(config: Config, db: Db): Promise<Verdict> {
  const bot = await storedBot(db);
  if (!bot) return ok("The next start will record it.");
  const mismatch = botMismatch(bot, config);
  return mismatch ? fault(mismatch) : ok(`The database belongs to ${describeBot(bot)}.`);
}

async function checkOwner({ settings }: Config, db: Db): Promise<Verdict> {
  return settings.SKYE_OWNER_IDS.length > 0 || (await listOwners(db)).length > 0
    ? ok("Skye has an owner.")
    : warning("There is none. Open the link that `skye start` prints, or set SKYE_OWNER_IDS.");
}

async function checkQueues(db: Db): Promise<Verdict> {
  const { jobs, outbox, jobAge, outboxAge } = await readQueues(db);
  const [age, counts] = [Math.max(jobAge, outboxAge), `Jobs: ${jobs}, deliveries: ${outbox}.`];
  if (age < LATE_SECONDS) return ok(counts);
  return warning(
    `${counts} The oldest has waited ${Math.round(age / 60)} minutes. Start Skye, or read its log.`,
  );
}

async function checkDisk(dataDir: string): Promise<Verdict> {
  const { bavail, bsize } = await statfs(dataDir);
  const freeGb = (bavail * bsize) / 2 ** 30;
  const detail = `${dataDir} has ${freeGb.toFixed(1)} GB free.`;
  return freeGb < LOW_DISK_GB ? warning(`${detail} Make room, or lower SKYE_WORKSPACES_MAX_MB.`) : ok(detail);
}

export async function checkDatabase(config: Config): Promise<Finding[]> {
  try {
    await using storage = await connectStorage(config);
    const { db, url } = storage;
    const found = await diagnose(db);
    const findings = [
      { part: "Postgres", ...judgeServer(found) },
      { part: "Locale", ...judgeLocale(found) },
      await examine("Locks", () => checkPooler(url), "Check DATABASE_URL."),
      await examine("Disk", () => checkDisk(config.dataDir)),
    ];
    if (found.schema === 0 || found.schema > migrations.length) return findings;
    return [
      ...findings,
      await examine("Secret", () => checkSecret(config, db)),
      await examine("Bot", () => checkBot(config, db)),
      await examine("Owner", () => checkOwner(config, db)),
      await examine("Queues", () => checkQueues(db)),
    ];
  } catch (error) {
    return [{ part: "Postgres", ...fault(reasonFor(error)) }];
  }
}
