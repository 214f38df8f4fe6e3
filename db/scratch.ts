import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { openDatabase } from "./database.ts";

export interface ScratchDatabase extends AsyncDisposable {
  url: string;
}

/** An empty database on the server at `serverUrl`, dropped after use. Undefined where none can be made. */
export async function createScratchDatabase(serverUrl: string): Promise<ScratchDatabase | undefined> {
  const name = `skye_eval_${randomBytes(6).toString("hex")}`;
  // Not parsed as a URL, since one that names a socket may have no host.
  const url = serverUrl.replace(/^(\w+:\/\/[^/?]*)[^?]*/, `$1/${name}`);
  const server = openDatabase(serverUrl);

  async function drop(): Promise<void> {
    await using _ = server;
    await sql`drop database if exists ${sql.id(name)} with (force)`.execute(server);
  }

  try {
    await sql`create database ${sql.id(name)}`.execute(server);
    // A pooler may serve only the databases that it was told of.
    await using scratch = openDatabase(url);
    await sql`select`.execute(scratch);
    return { url, [Symbol.asyncDispose]: drop };
  } catch {
    await drop().catch(() => {});
    return undefined;
  }
}
