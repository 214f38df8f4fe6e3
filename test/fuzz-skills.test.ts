import { posix } from "node:path";
import * as fc from "fast-check";
import { zipSync } from "fflate";
import t from "tap";
import { readUpload } from "../tools/skills/format.ts";
import { MAX_SKILL_FILES, MAX_SKILL_MB, SkillRefusal } from "../tools/skills/refusal.ts";
import { holds, text } from "./support/fuzz.ts";

const manifest = (header = "name: haiku\ndescription: Writes haiku") =>
  Buffer.from(`---\n${header}\n---\nCount.\n`);
const zip = (files, level = 6) =>
  Buffer.from(zipSync({ "SKILL.md": manifest(), ...files }, { level, mtime: "2020-01-02" }));

/** "read" for a skill within its limits and its folder, or the reason for a refusal. Anything else throws. */
async function verdictOn(bytes) {
  try {
    const { name, files } = await readUpload(bytes);
    const paths = files.map(({ path }) => posix.join("/skill", path));
    const size = files.reduce((sum, file) => sum + file.bytes.length, 0);
    if (!name || files.length > MAX_SKILL_FILES || size > MAX_SKILL_MB * 2 ** 20)
      throw new Error("Over a limit");
    const clash = paths.some((path, at) =>
      paths.some((other, index) => index !== at && `${other}/`.startsWith(`${path}/`)),
    );
    if (paths.some((path) => !/^\/skill\/./s.test(path) || path.includes("\0")) || clash)
      throw new Error(`Bad paths: ${JSON.stringify(paths)}`);
    return "read";
  } catch (error) {
    if (error instanceof SkillRefusal) return error.reason;
    throw error;
  }
}
const isJudged = (arbitrary) => fc.asyncProperty(arbitrary, async (bytes) => !!(await verdictOn(bytes)));

t.test("whatever its files are called, a skill stays in its folder", async (t) => {
  const piece = fc.oneof(
    fc.constantFrom("..", ".", "/", "\\", "a", "C:", "SKILL.md", "skill.md", ".git"),
    text,
  );
  const path = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(""));
  const archive = fc
    .array(
      path.filter((name) => name !== "__proto__" && name !== "constructor"),
      { maxLength: 3 },
    )
    .map((names) => zip(Object.fromEntries(names.map((name) => [name, manifest()]))));
  await holds(t, isJudged(archive), 600);
  t.equal(await verdictOn(zip({ a: manifest(), "a/b": manifest() })), "repeated");
});

t.test("an archive that is cut short or lies about its sizes is read or refused", async (t) => {
  const lie = fc.tuple(fc.nat(), fc.constantFrom(0, 1, 0xffff, 2 ** 31, 2 ** 32 - 1));
  const archive = fc
    .tuple(fc.constantFrom(0, 6), fc.array(lie, { maxLength: 2 }), fc.nat(30))
    .map(([level, lies, cut]) => {
      const bytes = zip({ "a/b.txt": Buffer.alloc(100) }, level);
      for (const [at, value] of lies) bytes.writeUInt32LE(value, at % (bytes.length - 4));
      return bytes.subarray(0, cut > 25 ? -cut : undefined);
    });
  await holds(t, isJudged(archive), 600);
});

t.test("any header is read or refused", async (t) => {
  const yaml = fc.constantFrom(
    "name: ",
    "description: ",
    "\n",
    "\n  ",
    "- ",
    "? ",
    "&a ",
    "*a",
    "!!binary ",
    "[",
    "{",
    "|",
    "<<: ",
    "a",
  );
  const header = fc
    .array(fc.oneof(yaml, yaml, text), { maxLength: 12 })
    .map((parts) => manifest(parts.join("")));
  await holds(t, isJudged(header), 400);
});

t.test("what would swell or nest without end is refused", async (t) => {
  const many = Array.from({ length: 5000 }, (_, index) => [`file${index}`, Buffer.alloc(1)]);
  const bomb = zip({ zeros: Buffer.alloc(2 * MAX_SKILL_MB * 2 ** 20) }, 1);
  t.equal(await verdictOn(bomb), "tooLarge");
  bomb.writeUInt32LE(10, bomb.lastIndexOf("PK\x01\x02") + 24);
  t.equal(await verdictOn(bomb), "brokenZip");
  t.equal(await verdictOn(zip(Object.fromEntries(many), 0)), "tooManyFiles");
  for (const opener of ["[", "{", "- ", "? "])
    t.not(await verdictOn(manifest(`name:\n ${opener.repeat(15_000)}`)), "read", opener);
});
