import { sql, type Generated } from "kysely";
import type { Db } from "./database.ts";
import type { WorkspaceTables } from "./workspaces.ts";

export interface SkillTables extends WorkspaceTables {
  skills: { id: Generated<number>; scope_id: number; name: string; description: string };
  skill_files: { skill_id: number; path: string; bytes: Buffer };
}

export interface SkillHeading {
  name: string;
  description: string;
}

export interface SkillFile {
  path: string;
  bytes: Buffer;
}

export interface Skill extends SkillHeading {
  /** `SKILL.md` is one of them. */
  files: SkillFile[];
}

export function listSkills(db: Db, scopeId: number): Promise<(SkillHeading & { id: number })[]> {
  return db
    .selectFrom("skills")
    .select(["id", "name", "description"])
    .where("scope_id", "=", scopeId)
    .orderBy("name")
    .execute();
}

export function skillFiles(db: Db, scopeId: number, name: string): Promise<SkillFile[]> {
  return db
    .selectFrom("skill_files")
    .innerJoin("skills", "skills.id", "skill_id")
    .select(["path", "bytes"])
    .where("scope_id", "=", scopeId)
    .where("name", "=", name)
    .orderBy("path")
    .execute();
}

export async function skillSize(db: Db, scopeId: number, name: string): Promise<number> {
  const { rows } = await sql<{ size: number }>`select coalesce(sum(length(bytes)), 0) as size
    from skill_files join skills on id = skill_id where scope_id = ${scopeId} and name = ${name}`.execute(db);
  return rows[0]!.size;
}

/** Replaces the scope's skill of the same name. */
export async function saveSkill(tx: Db, scopeId: number, { name, description, files }: Skill): Promise<void> {
  await tx.deleteFrom("skills").where("scope_id", "=", scopeId).where("name", "=", name).execute();
  const { id } = await tx
    .insertInto("skills")
    .values({ scope_id: scopeId, name, description })
    .returning("id")
    .executeTakeFirstOrThrow();
  for (const file of files)
    await tx
      .insertInto("skill_files")
      .values({ skill_id: id, ...file })
      .execute();
}

export async function deleteSkill(db: Db, scopeId: number, id: number): Promise<void> {
  await db.deleteFrom("skills").where("scope_id", "=", scopeId).where("id", "=", id).execute();
}
