import { randomBytes } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unzipSync } from "fflate";
import t from "tap";
import { MB, numbered, plant } from "./support/heavy.ts";
import { startSkye } from "./support/skye.ts";
import { gate, until } from "./support/util.ts";

const skye = await startSkye(t, { SKYE_WORKSPACES_MAX_MB: "100" });
const { telegram } = skye;
t.afterEach(() => (telegram.intercept = undefined));

/** All the parts unpacked into one folder, and the closing message. */
async function collect(who) {
  await skye.settled(120_000);
  const sent = who.unread().map((message) => Object.assign(message, { read: true }));
  const zips = sent.flatMap(({ file }) => file ?? []);
  const files = Object.assign({}, ...zips.map(({ bytes }) => unzipSync(bytes)));
  return { names: zips.map(({ name }) => name), files, text: sent.at(-1).text };
}

const exportOf = (who) => who.send("/export").then(() => collect(who));
const textOf = (bytes) => String(Buffer.from(bytes));

t.test("notes beside a chain of 70 folders are exported, and what was left out is named", async (t) => {
  const ann = skye.person();
  const notes = numbered(20, (n) => [`note ${n}.txt`, `text ${n}`]);
  const root = await plant(ann, {
    ...notes,
    [`${"d/".repeat(70)}deep.txt`]: "x",
    [`${"d/".repeat(50)}ok.txt`]: "ok",
  });
  await writeFile(Buffer.concat([Buffer.from(`${root}/caf`), Buffer.from([0xe9])]), "Latin-1");
  const { files, text } = await exportOf(ann);
  for (const [path, content] of Object.entries(notes)) t.equal(textOf(files[`workspace/${path}`]), content);
  t.equal(textOf(files[`workspace/${"d/".repeat(50)}ok.txt`]), "ok");
  t.match(text, "Left out of the workspace: 1");
  t.equal(textOf(files["workspace/caf%E9"]), "Latin-1");
  t.notMatch(text, "all that I hold");
  t.equal(textOf(files["left-out.txt"]), `${"d/".repeat(65)}\n`);
  t.match((await ann.ask("/workspace")).text, /Files: 23\.[^]*Not listed: 1/);
});

t.test("awkward names and empty files each come out as a file of their own", async (t) => {
  const ann = skye.person();
  const planted = {
    "a\\b": "1",
    "a%5Cb": "2",
    "C:x": "3",
    "..x": "4",
    "отчёт 📎.txt": "5",
    "line\nbreak": "6",
    empty: "",
  };
  await mkdir(join(await plant(ann, planted), "folder"));
  const { files, text } = await exportOf(ann);
  const contents = Object.entries(files).flatMap(([path, bytes]) =>
    path.startsWith("workspace/") ? textOf(bytes) : [],
  );
  t.same(new Set(contents), new Set([...Object.values(planted), "first"]));
  t.ok(files["workspace/отчёт 📎.txt"]);
  t.match(text, "all that I hold");
});

t.test("a long history comes whole and in order, in several files", async (t) => {
  const ann = skye.person();
  await ann.ask("/help");
  await skye.sql(
    `insert into messages (scope_id, topic, job_id, item, replayed, said)
    select id, 0, 0, '{"role":"user"}', false, n from scopes, generate_series(1, 12000) n where chat_id = $1`,
    [ann.id],
  );
  const { files } = await exportOf(ann);
  const rows = ["", "-2", "-3"].flatMap((suffix) => JSON.parse(textOf(files[`messages${suffix}.json`])));
  t.ok(rows.length === 12_000 && rows.every(({ said }, index) => said === String(index + 1)));
});

t.test("on a full server the parts go one by one, and a crash between them repeats none", async (t) => {
  const ann = skye.person();
  const planted = numbered(3, (n) => [`${n}.zip`, randomBytes(40 * MB)]);
  await plant(ann, planted);
  await skye.restart("SIGTERM");
  await until(async () => (await skye.sql("select from workspaces where bytes > 1e8")).length > 0);
  const [held, fails] = [gate(), { status: 502 }];
  telegram.intercept = (method) => (method === "sendDocument" ? (held.open(), fails) : undefined);
  await ann.send("/export");
  await held.opened;
  t.equal((await skye.sql("select from queued_files")).length, 1);
  await skye.process.stop("SIGKILL");
  telegram.intercept = undefined;
  await skye.spawn();
  const { names, files } = await collect(ann);
  t.same(names, ["skye-export.zip", "skye-export-2.zip", "skye-export-3.zip"]);
  for (const [path, bytes] of Object.entries(planted)) t.ok(bytes.equals(files[`workspace/${path}`]), path);
  await until(async () => (await skye.sql("select from queued_chunks")).length === 0, "the bytes to go");
});

t.test("a banned person can export and erase, and nothing else", async (t) => {
  const ann = skye.person();
  await ann.ask("my words");
  await skye.owner.ask(`/admin ban ${ann.id}`);
  for (const text of ["hello", "/help", "/start"]) await ann.send(text);
  t.same(await ann.everything(), []);
  t.match(textOf((await exportOf(ann)).files["messages.json"]), "my words");
  t.match((await ann.ask("/erase")).text, "/erase confirm");
  t.match((await ann.ask("/erase confirm")).text, "Everything is erased");
  t.same(await skye.sql("select from messages where said = 'my words'"), []);
  await ann.send("and now");
  t.same(await ann.everything(), []);
});
