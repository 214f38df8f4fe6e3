/** A database as the first release left it, with work still waiting. */
import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import t from "tap";
import { migrations } from "../db/migrate.ts";
import { prepareSkye } from "./support/skye.ts";

const RELEASED_SCHEMA = 4;

t.test("files and a half-made export that waited under schema 4 arrive whole", async (t) => {
  const skye = await prepareSkye(t);
  await mkdir(skye.dataDir);
  await skye.cluster.ensureRunning();
  await skye.sql(`create table migrations (version integer primary key);
    ${migrations.slice(0, RELEASED_SCHEMA).join(";")};
    insert into migrations select generate_series(1, ${RELEASED_SCHEMA})`);
  const [ann, bob] = [skye.person(), skye.person()];
  await skye.sql("insert into scopes (kind, chat_id) values ('person', $1), ('person', $2)", [
    ann.id,
    bob.id,
  ]);
  const files = [randomBytes(700_001), Buffer.alloc(2 ** 19, "compressible"), Buffer.from("x")];
  const item = { kind: "file", as: "document", name: "waiting.bin" };
  for (const file of files)
    await skye.sql("insert into outbox (scope_id, item, file) values (1, $1, $2)", [item, file]);
  await skye.sql(`insert into jobs (scope_id, kind, origin, state, attempts, started_call)
    values (2, 'export', 'command', 'running', 1, '2')`);

  await skye.spawn();
  for (const file of files) t.ok((await ann.next()).file.bytes.equals(file));
  t.equal((await bob.next()).file.name, "skye-export.zip");
  t.match((await bob.next()).text, "all that I hold");
});
