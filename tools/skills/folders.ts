/** Skills that are folders on the server: Skye's own and the operator's. */
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { Fault } from "../../db/fault.ts";
import type { SkillFile, SkillHeading } from "../../db/skills.ts";
import { absent, codeOf } from "../workspace/folder.ts";
import { MANIFEST, readHeading } from "./format.ts";
import { SkillRefusal } from "./refusal.ts";
import { isClutter } from "./zip.ts";

export interface FolderSkill extends SkillHeading {
  folder: string;
}

/** A skill that cannot be read is logged and left out. */
export async function findSkills(dir: string, log: Logger): Promise<FolderSkill[]> {
  const names = await readdir(dir).catch((cause: unknown) => {
    throw new Fault(`Cannot read the skills in ${dir} (${codeOf(cause)}). Check SKYE_SKILLS_DIR.`, { cause });
  });
  const skills: FolderSkill[] = [];
  for (const name of names.sort()) {
    const folder = join(dir, name);
    try {
      const text = await readFile(join(folder, MANIFEST), "utf8").catch(absent);
      if (text !== undefined) skills.push({ ...(await readHeading(text, name)), folder });
    } catch (error) {
      log.warn(
        { folder, reason: error instanceof SkillRefusal ? error.reason : codeOf(error) },
        "skill left out",
      );
    }
  }
  return skills;
}

/** Links inside a skill are not followed. */
export async function folderFiles(folder: string, prefix = ""): Promise<SkillFile[]> {
  const files: SkillFile[] = [];
  for (const entry of await readdir(join(folder, prefix), { withFileTypes: true })) {
    const path = prefix + entry.name;
    if (isClutter(path)) continue;
    if (entry.isDirectory()) files.push(...(await folderFiles(folder, `${path}/`)));
    else if (entry.isFile() || path === MANIFEST)
      files.push({ path, bytes: await readFile(join(folder, path)) });
  }
  return files;
}
