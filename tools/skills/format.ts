/** The Agent Skills format, as people really save it. */
import { posix } from "node:path";
import { shorten } from "../../agent/text.ts";
import type { Skill, SkillFile, SkillHeading } from "../../db/skills.ts";
import { decodeText } from "../text.ts";
import { MAX_DESCRIPTION_LENGTH, MAX_INSTRUCTIONS_LENGTH, SkillRefusal } from "./refusal.ts";
import { isZip, unzip } from "./zip.ts";

export const MANIFEST = "SKILL.md";

export function splitManifest(text: string): { header: string; instructions: string } {
  const lines = text.trimStart().split(/\r\n?|\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === "---");
  if (lines[0]?.trimEnd() !== "---" || end < 0) throw new SkillRefusal("noHeader");
  return {
    // Text that was copied from a page has no-break spaces, which YAML does not take for spaces.
    header: lines.slice(1, end).join("\n").replaceAll("\u00a0", " "),
    instructions: lines
      .slice(end + 1)
      .join("\n")
      .trim(),
  };
}

export async function readHeading(text: string, folderName = ""): Promise<SkillHeading> {
  if (text.length > MAX_INSTRUCTIONS_LENGTH) throw new SkillRefusal("tooLong");
  const { parseDocument } = await import("yaml");
  // People write a description as prose, in which ": " and " #" mean nothing. A folded block reads it so.
  const header = splitManifest(text).header.replace(
    /^description:[ \t]+(?=[^\s"'|>])/m,
    "description: >-\n ",
  );
  const document = parseDocument(header, { schema: "failsafe" });
  const line = document.errors[0]?.linePos?.[0].line;
  if (line) throw new SkillRefusal("badHeader", header.split("\n")[line - 1]);
  const field = (key: string) => {
    const value = document.get(key);
    return typeof value === "string" ? shorten(value, Infinity) : "";
  };
  const name = (field("name") || folderName).normalize().toLowerCase().replace(/[ _]+/g, "-");
  if (!/^[\p{L}\p{N}][\p{L}\p{N}-]{0,63}$/u.test(name)) throw new SkillRefusal("badName");
  const description = field("description");
  if (!description || description.length > MAX_DESCRIPTION_LENGTH) throw new SkillRefusal("badDescription");
  return { name, description };
}

/** The skill is the folder of the outermost `SKILL.md`, however it is wrapped. */
function unwrap(files: SkillFile[]): { folder: string; manifest: SkillFile; others: SkillFile[] } {
  const [manifest, ...deeper] = files
    .filter(({ path }) => /(^|\/)skill\.md$/i.test(path))
    .sort((a, b) => a.path.length - b.path.length);
  if (!manifest) throw new SkillRefusal("noManifest");
  const folder = manifest.path.slice(0, -MANIFEST.length);
  if (deeper.some(({ path }) => !path.startsWith(folder) || path.length === manifest.path.length)) {
    throw new SkillRefusal("severalManifests");
  }
  const others = files
    .filter((file) => file !== manifest && file.path.startsWith(folder))
    .map(({ path, bytes }) => ({ path: path.slice(folder.length), bytes }));
  return { folder, manifest, others };
}

/** Reads an uploaded Markdown file or zip. The skill's `SKILL.md` comes out as UTF-8. */
export async function readUpload(bytes: Buffer): Promise<Skill> {
  const { folder, manifest, others } = unwrap(
    isZip(bytes) ? await unzip(bytes) : [{ path: MANIFEST, bytes }],
  );
  if (manifest.bytes.length > 4 * MAX_INSTRUCTIONS_LENGTH) throw new SkillRefusal("tooLong");
  const text = await decodeText(manifest.bytes);
  const heading = await readHeading(text, posix.basename(folder));
  return { ...heading, files: [{ path: MANIFEST, bytes: Buffer.from(text) }, ...others] };
}
