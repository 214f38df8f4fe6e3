import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import pg from "pg";
import t from "tap";
import { extract, pack } from "tar-stream";
import { createHook, openAutomation, senderOf } from "./support/automations.ts";
import { startMcp } from "./support/mcp.ts";
import { launch, prepareSkye, startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

t.setTimeout(240_000);
const notes = await startMcp(t);
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: notes.host, SKYE_WORKSPACE_MAX_MB: "20" });
const ann = skye.person();
const file = join(skye.dir, "skye.tgz");
const outside = join(skye.dir, "outside");
const oddName = (folder) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from([0xff, 0x0a, 0x41])]);
const longName = `папка/${"я".repeat(100)}\n.sh`;

await use(ann, "remember", { fact: "Кошку зовут\tМурка \\N" });
await use(ann, "write_file", { path: "notes/a.txt", content: "kept" });
await ann.ask(`/connections add notes ${notes.url}`);
const hook = await createHook(ann, { task: "Ping", verbatim: true });
await skye.settled();
const workspace = await skye.workspaceOf(ann);

/** Every row of every table, whatever tables there are. */
async function rowsOf({ sql }) {
  const tables = await sql("select tablename from pg_tables where schemaname = 'public' order by 1");
  const parts = tables.map(
    ({ tablename }) =>
      `select '${tablename}' as name, string_agg(md5(t::text), '' order by t::text) as rows from ${tablename} t`,
  );
  return Object.fromEntries((await sql(parts.join(" union all "))).map(({ name, rows }) => [name, rows]));
}

async function rewritten(change) {
  const [archive, result, entries] = [extract(), pack(), []];
  archive.end(gunzipSync(fs.readFileSync(file)));
  for await (const entry of archive) entries.push([entry.header, await buffer(entry)]);
  for (const [header, bytes] of change(entries)) result.entry(header, bytes);
  result.finalize();
  return gzipSync(await buffer(result), { level: 1 });
}

const withManifest = (change, keep = () => true) =>
  rewritten(([[header, bytes], ...rest]) => [
    [header, JSON.stringify(change(JSON.parse(bytes)))],
    ...rest.filter(([{ name }]) => keep(name)),
  ]);

async function restore(target, bytes, options = [], more = {}) {
  const run = launch(["restore", "-", ...options], { ...target.env, ...more }, target.dir);
  run.child.stdin.on("error", () => {}).end(bytes);
  return { code: await run.closed, output: run.output };
}

t.test("a running Skye is backed up privately, and nothing in a workspace leads out of it", async (t) => {
  fs.mkdirSync(outside);
  fs.writeFileSync(join(outside, "private"), "the host's own bytes");
  fs.symlinkSync(outside, join(workspace, "folder link"));
  fs.symlinkSync(join(outside, "private"), oddName(join(workspace, "notes")));
  execFileSync("mkfifo", [join(workspace, "pipe")]);
  execFileSync("truncate", ["-s", "1T", join(workspace, "hole")]);
  fs.mkdirSync(join(workspace, "папка"));
  fs.writeFileSync(join(workspace, longName), "x".repeat(600_000), { mode: 0o755 });
  fs.writeFileSync(oddName(workspace), "");
  await skye.sql(`insert into queued_files (id, scope_id, size) select 99, min(id), 6000000 from scopes;
    insert into queued_chunks values (99, 0, decode(repeat('00ff', 3000000), 'hex'));
    insert into outbox (scope_id, item, file_id, failure) select min(id), '{"kind":"file"}', 99, 'refused' from scopes`);

  t.match(await skye.run(["backup", file]), { code: 0, output: "left out 2" });
  t.equal(fs.statSync(file).mode & 0o777, 0o600);
  t.notOk(gunzipSync(fs.readFileSync(file)).includes("the host's own bytes"));
  const manifest = JSON.parse(execFileSync("tar", ["-xzOf", file, "skye.json"], { stdio: "pipe" }));
  t.same(new Set(manifest.tables), new Set(Object.keys(await rowsOf(skye))), "no table is forgotten");
  t.match(await skye.run(["backup", file]), { code: 1, output: "exists" });
  t.match(await skye.run(["backup", join(outside, "no/folder")]), { code: 1, output: "ENOENT" });
  t.match(await skye.run(["restore", file, "--replace"]), { code: 1, output: "Stop every process" });
});

t.test("a restore refuses what it should, and then changes nothing", async (t) => {
  await skye.process.stop();
  await skye.cluster.ensureRunning();
  // Keeps the cluster up between commands.
  const keeper = new pg.Client(skye.cluster.url).on("error", () => {});
  await keeper.connect();
  await skye.sql("insert into alerts values ('since the backup')");
  fs.writeFileSync(join(workspace, "since"), "");
  const before = await rowsOf(skye);
  const bytes = fs.readFileSync(file);
  const flipped = (at) => bytes.map((byte, index) => (index === at ? byte ^ 1 : byte));
  const adding = (...more) => rewritten((entries) => [...entries, ...more]);
  const folder = [{ name: "workspaces/99", type: "directory" }];
  const link = [{ name: "workspaces/99/link", type: "symlink", linkname: outside }];

  t.match(await restore(skye, bytes), { code: 1, output: /a database and workspaces.*--replace/ });
  t.match(await skye.run(["restore", "missing"]), { code: 1, output: "ENOENT" });
  t.match(await restore(skye, bytes, [], { SKYE_SECRET: "s".repeat(32) }), { code: 1, output: "Unset it" });
  for (const [given, output] of [
    [await withManifest((manifest) => ({ ...manifest, schema: 1000 })), "Upgrade Skye"],
    ["some text", "damaged"],
    [bytes.subarray(0, bytes.length / 2), "damaged"],
    [flipped(bytes.length - 6), "damaged"],
    [await adding(folder, [{ name: "workspaces/99/../../../../../outside/new" }, "x"]), "damaged"],
    [await adding(folder, link, [{ name: "workspaces/99/link/new" }, "x"]), "damaged"],
  ]) {
    t.match(await restore(skye, given, ["--replace"]), { code: 1, output });
  }
  t.same(await rowsOf(skye), before);
  t.same([fs.readdirSync(outside), fs.readdirSync(join(workspace, "..")).length], [["private"], 1]);
  t.ok(fs.existsSync(join(workspace, "since")));

  t.match(await restore(skye, bytes, ["--replace"]), { code: 0 });
  t.same([await skye.sql("table alerts"), fs.existsSync(join(workspace, "since"))], [[], false]);
  await keeper.end();
  await skye.cluster.ensureRunning();
});

t.test(
  "a backup moves to an external Postgres, with no superuser, and an older one is upgraded",
  async (t) => {
    const other = await prepareSkye(t);
    fs.mkdirSync(other.dataDir);
    await other.cluster.ensureRunning();
    for (const text of ["create user plain", "create database moved owner plain", "create database older"])
      await other.sql(text);
    const urlOf = (user, name) =>
      other.cluster.url.replace("skye@", `${user}@`).replace("/postgres?", `/${name}?`);
    const expected = await rowsOf(skye);
    const moved = { DATABASE_URL: urlOf("plain", "moved"), SKYE_DATA_DIR: join(other.dir, "moved") };
    Object.assign(other.env, moved);
    t.match(await other.run(["restore", file]), { code: 0, output: "Restored" });
    t.same(await rowsOf(other), expected);
    const restored = workspace.replace(skye.dataDir, moved.SKYE_DATA_DIR);
    t.match(fs.statSync(join(restored, longName)), { size: 600_000, mode: 0o100755 });
    t.equal(fs.readlinkSync(oddName(join(restored, "notes"))), join(outside, "private"));
    t.ok(fs.existsSync(oddName(restored)));

    await skye.spawn({ ...moved, SKYE_PORT: new URL(hook.url).port });
    t.match(await use(ann, "recall", { query: "кошка" }), "Мурка");
    t.match(await use(ann, "read_file", { path: "notes/a.txt" }), "kept");
    t.match(await use(ann, "notes__read"), "read got");
    t.equal((await hook.post()).status, 202);
    t.equal((await ann.next()).text, "Ping");
    await skye.process.stop();

    const older = { DATABASE_URL: urlOf("skye", "older"), SKYE_DATA_DIR: join(other.dir, "older") };
    const tables = ["installation", "scopes", "facts"];
    const bytes = await withManifest(
      (manifest) => ({ ...manifest, schema: 1, tables: ["migrations", ...tables], sequences: {} }),
      (name) => ["migrations", ...tables].includes(name.split("/")[1]),
    );
    fs.writeFileSync(file, bytes);
    const first = await rewritten((entries) => entries.with(1, [entries[1][0], "1\n"]));
    t.match(await restore(other, first, [], older), { code: 0 });
    await skye.spawn(older);
    t.match((await ann.ask("/memory")).text, "Мурка");
    t.match((await ann.ask("/connections")).text, /connect/i);
    await skye.process.stop();
  },
);

t.test("reset-credentials drops what the lost secret sealed, and nothing else", async (t) => {
  t.match(await skye.run(["reset-credentials"]), { code: 0, output: "nothing was dropped" });
  await skye.cluster.ensureRunning();
  await skye.sql(`insert into outbox (scope_id, item) select min(id), '{"kind":"sealed","sealed":"x"}' from scopes;
    insert into jobs (scope_id, kind, origin, payload)
    select min(id), 'connections', 'command', '{"name":"a","credentials":"x"}' from scopes`);
  const before = await rowsOf(skye);
  fs.rmSync(join(skye.dataDir, "secret"));
  t.match(await skye.run(["backup", `${file}.lost`]), { code: 0, output: "holds none" });
  t.match(await skye.run(["reset-credentials"]), { code: 0, output: "present secret" });
  await skye.cluster.ensureRunning();
  const after = await rowsOf(skye);
  const changed = Object.keys(after).filter((name) => after[name] !== before[name]);
  t.same(new Set(changed), new Set(["automations", "connections", "installation", "jobs", "outbox"]));
  t.same(await skye.sql("select item->>'kind' as kind from outbox"), [{ kind: "file" }]);
  t.same(await skye.sql("select from jobs where state = 'waiting'"), []);

  await skye.spawn({ SKYE_PORT: new URL(hook.url).port });
  t.equal((await hook.post()).status, 401);
  const refusal = await skye.run(["reset-credentials"], { SKYE_SECRET: "s".repeat(32) });
  t.match(refusal, { code: 1, output: "Stop every process" });
  await ann.press(await ann.press(await openAutomation(ann), "New secret"), "At once");
  await skye.settled();
  t.equal(
    (await senderOf(skye.telegram.sent.findLast(({ text }) => text.includes("curl"))).post()).status,
    202,
  );
});
