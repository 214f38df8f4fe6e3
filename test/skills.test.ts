import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as fc from "fast-check";
import { zipSync } from "fflate";
import t from "tap";
import { readUpload } from "../tools/skills/format.ts";
import { SkillRefusal } from "../tools/skills/refusal.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const manifest = (name, description = "Writes haiku", body = "Five, seven, five.") =>
  Buffer.from(`---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`);

const skye = await startSkye(t, async ({ dir }) => {
  for (const [name, bytes] of [
    ["house", manifest("house-style", "Our tone", "Be plain.")],
    ["broken", "no header"],
  ]) {
    await mkdir(join(dir, "skills", name), { recursive: true });
    await writeFile(join(dir, "skills", name, "SKILL.md"), bytes);
  }
  return { SKYE_SKILLS_DIR: join(dir, "skills") };
});
const upload = async (seat, bytes) =>
  (await seat.ask(seat.document("skill", bytes, { caption: "/skills" }))).text;
const read = (seat, name, file) => use(seat, "read_skill", { name, file });
const prompt = () => skye.model.requests.at(-1).system;

t.test("the prompt lists built-in and operator's skills, and read_skill loads the rest", async (t) => {
  const ann = skye.person();
  t.equal(await read(ann, "house-style"), "Be plain.");
  t.match(prompt(), /- data-analysis: [^]*- documents: [^]*- research: [^]*- house-style: Our tone/);
  t.notMatch(prompt(), "Be plain");
  t.match(skye.process.output, /broken","reason":"noHeader"/);
  t.match(await read(ann, "house-style", "../broken/SKILL.md"), "Error: The skill has no file");
  t.match(await read(ann, "nothing"), "Error: There is no skill");
});

t.test("a Markdown upload is the scope's alone, and can be replaced and deleted", async (t) => {
  const ann = skye.person();
  const saved = `\ufeff${String(manifest("Haiku Writer", "Use when: стихи #1")).replaceAll("\n", "\r\n")}`;
  t.match(await upload(ann, saved), "haiku-writer is installed");
  t.equal(await read(ann, "haiku-writer"), "Five, seven, five.");
  t.match(prompt(), "- haiku-writer: Use when: стихи #1");
  t.match(await read(skye.person(), "haiku-writer"), "no skill");
  t.notMatch(prompt(), "haiku");
  t.match(await upload(ann, manifest("haiku-writer", ">\n  Short\n  poems", "New.")), "updated");
  t.equal(await read(ann, "haiku-writer"), "New.");
  const screen = await ann.ask("/skills");
  t.match(screen.text, "haiku-writer: Short poems");
  t.notMatch((await ann.press(await ann.press(screen, "haiku"), "Delete")).text, "haiku");
  t.match(await read(ann, "haiku-writer"), "no skill");
});

const wrapped = zipSync({
  "haiku/SKILL.md": manifest("haiku"),
  "haiku\\scripts\\count.sh": Buffer.from("echo 17\r\n"),
  "haiku/.DS_Store": Buffer.from("x"),
  "__MACOSX/haiku/._SKILL.md": Buffer.from("x"),
});

t.test("a wrapped zip's files reach the workspace, ready to run", async (t) => {
  const ann = skye.person();
  t.match(await upload(ann, wrapped), "installed");
  t.match(await read(ann, "haiku"), /files are in \/workspace\/.skills\/haiku\/: scripts\/count.sh$/);
  t.equal(
    await readFile(join(await skye.workspaceOf(ann), ".skills/haiku/scripts/count.sh"), "utf8"),
    "echo 17\n",
  );
  t.match(await read(ann, "haiku", "./scripts/count.sh"), "echo 17");
});

t.test("what is no skill is refused with the reason", async (t) => {
  const ann = skye.person();
  const zip = (files) => zipSync({ "SKILL.md": manifest("a"), ...files });
  const x = Buffer.from("x");
  const understated = Buffer.from(zip({ big: Buffer.alloc(2 ** 20) }));
  understated.writeUInt32LE(5, understated.lastIndexOf("PK\x01\x02") + 24);
  for (const [bytes, reason] of [
    [zip({ "../evil": x }), /outside[^]*\.\.\/evil/],
    [zip({ "/etc/evil": x }), "outside"],
    [zip({ link: [x, { os: 3, attrs: 0o120777 * 2 ** 16 }] }), "Links"],
    [zip({ big: Buffer.alloc(11 * 2 ** 20) }), "10 MB"],
    [understated, "damaged"],
    [zip(Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`f${n}`, x]))), "200 files"],
    [wrapped.subarray(0, 100), "damaged"],
    [zipSync({ "a/SKILL.md": manifest("a"), "bb/SKILL.md": manifest("b") }), "several"],
    [zipSync({ readme: x }), "no SKILL.md"],
    ["# Just text", "begins with a header"],
    [manifest("../a"), "needs a name"],
    [manifest("a", ""), "needs a description"],
    [manifest("a", "b\nname: again"), "not valid YAML"],
  ]) {
    t.match(await upload(ann, bytes), reason);
  }
  t.notMatch((await ann.ask("/skills")).text, "Added here");
});

t.test("in a group only admins add and delete skills", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann] });
  t.match(await upload(bob.in(group), manifest("haiku")), "admins");
  t.match(await upload(ann.in(group), manifest("haiku")), "installed");
  t.match(await bob.in(group).tap(await bob.in(group).ask("/skills"), "haiku"), "admins");
});

t.test("a damaged zip is read or refused, and nothing else", async (t) => {
  const damage = fc.array(fc.tuple(fc.nat(wrapped.length - 1), fc.nat(255)), { maxLength: 4 });
  const survives = (changes) => {
    const bytes = Buffer.from(wrapped);
    for (const [at, value] of changes) bytes[at] = value;
    return readUpload(bytes).then(
      () => true,
      (error) => error instanceof SkillRefusal,
    );
  };
  await t.resolves(fc.assert(fc.asyncProperty(damage, survives), { seed: 1, numRuns: 300 }));
});
