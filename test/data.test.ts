import { randomBytes } from "node:crypto";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import t from "tap";
import { HOLDINGS } from "../db/holdings.ts";
import { startMcp } from "./support/mcp.ts";
import { call, never, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { until } from "./support/util.ts";

const mcp = await startMcp(t);
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: mcp.host });
const { model } = skye;
const KINDS = ["said", "fact", "file", "agent", "skill", "task", "app", "talk"];

/** Leaves `<kind>-<tag>` in everything that a person can hold. */
async function fill(who, group, tag) {
  model.on(`said-${tag}`, {
    ...say("Heard."),
    text: "private prose",
    reasoning: { reasoning_content: "private thought" },
  });
  await who.ask(`said-${tag}`);
  await use(who, "remember", { fact: `fact-${tag}` });
  await use(who, "write_file", { path: "notes/a.txt", content: `file-${tag}` });
  await who.press(await who.ask("/agents"), "New agent");
  for (let answers = 0; answers < 3; answers++) await who.ask(`agent-${tag}`);
  await who.ask(
    who.document("SKILL.md", `---\nname: mine\ndescription: Mine\n---\nskill-${tag}`, { caption: "/skills" }),
  );
  await who.ask(`/connections add app-${tag} ${mcp.url} X-Key: credential-${tag}`);
  await who.in(group).ask(`/connections share app-${tag}`);
  model.on(`approve-${tag}`, call(`app-${tag}__write`, { text: `app-${tag}` }));
  await who.ask(`approve-${tag}`);
  await use(who, "create_automation", { name: "hook", task: `task-${tag}`, webhook: true });
  await who.in(group).send(`talk-${tag}`);
  await skye.settled();
  for (const message of who.unread()) message.read = true;
}

const stored = async () => (await skye.sql("select database_to_xml(true, false, '')::text as all"))[0].all;
const [ann, bob] = [skye.person(), skye.person()];
const group = skye.group({ admins: [ann] });
await fill(ann, group, "ann");
await fill(bob, group, "bob");

t.test("every table is accounted for, and none that names a scope is passed over", async (t) => {
  const tables =
    await skye.sql(`select table_name as name, bool_or(column_name ~ '(scope|sender|chat|skill|job|file)_id') as owned
    from information_schema.columns where table_schema = 'public' group by 1`);
  t.same(
    Object.fromEntries(tables.map(({ name, owned }) => [name, owned])),
    Object.fromEntries(Object.entries(HOLDINGS).map(([name, holding]) => [name, holding !== null])),
  );
});

t.test("/export holds all of one's own, and no credential or other's data", async (t) => {
  symlinkSync(join(skye.dataDir, "secret"), join(await skye.workspaceOf(ann), "link"));
  const files = unzipSync((await ann.ask("/export")).file.bytes);
  t.match((await ann.next()).text, /Left out of the workspace: 1\..*\nlink\n/);
  const text = Object.values(files)
    .map((bytes) => String(Buffer.from(bytes)))
    .join("\n");
  for (const kind of KINDS) t.match(text, `${kind}-ann`);
  t.notMatch(text, /-bob|credential-|skye0|private (prose|thought)/);
  t.same(
    Object.keys(files).filter((name) => name.includes("/")),
    ["skills/mine/SKILL.md", "workspace/notes/a.txt"],
  );
  t.match((await bob.in(group).ask("/export")).text, "Only this group's admins");
});

t.test("a large export comes in parts that Telegram takes", async (t) => {
  const large = randomBytes(52_000_000);
  writeFileSync(join(await skye.workspaceOf(bob), "large.bin"), large);
  await bob.send("/export");
  t.match((await bob.ask("/export")).text, "already on its way");
  await skye.settled(90_000);
  const files = Object.assign(
    {},
    ...bob.unread().flatMap(({ file }) => (file ? [unzipSync(file.bytes)] : [])),
  );
  t.ok(Buffer.concat([files["workspace/large.bin.001"], files["workspace/large.bin.002"]]).equals(large));
});

t.test("/erase stops the work and leaves only what it said it would", async (t) => {
  await ann.in(group).ask("skye, this joins the group's conversation");
  await ann.in(group).send("later-ann");
  model.on("running-ann", { wait: never });
  await ann.send("running-ann");
  await until(() => model.about("running-ann")[0]);
  const question = await ann.ask("/erase");
  t.match(question.text, "belongs to that group");
  t.match(await ann.press(question, "Erase everything"), {
    text: "Erasing…",
    message_id: question.message_id,
  });
  t.match((await ann.next()).text, "Everything is erased");
  await skye.settled();
  t.ok(model.about("running-ann")[0].aborted);
  const left = await stored();
  t.same([...new Set(left.match(/\w+-ann/g))], ["talk-ann"], "talk that a turn has read is the group's");
  for (const kind of KINDS.filter((kind) => kind !== "skill")) t.match(left, `${kind}-bob`);
  t.same(await skye.sql("select count(*) from skill_files"), [{ count: 1 }]);
  t.notOk(existsSync(await skye.workspaceOf(ann)));
  t.notMatch((await ann.ask("/usage")).text, "Today: 0");
  t.equal((await ann.ask("fresh start")).text, "echo: fresh start");
  t.equal(model.about("fresh start")[0].body.messages.length, 2);
});

t.test("in a group only admins erase, and a member without access can erase their lines", async (t) => {
  await skye.owner.ask(`/admin allow ${group.chat.id}`);
  await skye.restart("SIGTERM", { SKYE_ACCESS: "allowlist" });
  const carl = skye.person();
  await carl.in(group).send("line-carl");
  t.match((await carl.in(group).ask("/erase confirm")).text, "Only this group's admins");
  t.match((await carl.ask("/erase confirm")).text, "Everything is erased");
  t.notMatch(await stored(), "line-carl");
  await ann.in(group).ask("/erase confirm");
  t.notMatch(await stored(), "talk-ann");
});

t.test("what is only kept for a while expires", async (t) => {
  await ann.in(group).send("old talk");
  await skye.sql(`update talk set created_at = now() - interval '3 days'`);
  await skye.sql(`update updates set created_at = now() - interval '3 days'`);
  await skye.sql(`update jobs set finished_at = now() - interval '8 days'`);
  await skye.sql(`update messages set created_at = now() - interval '8 days', replayed = said is not null`);
  await skye.restart();
  await until(async () => (await skye.sql("select from messages where not replayed")).length === 0);
  await until(
    async () =>
      (await skye.sql("select from talk union all select from updates union all select from jobs")).length ===
      0,
  );
  t.match(await stored(), "said-bob");
});
