import { posix } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import { defuse } from "../../agent/text.ts";
import { defineTool, ToolError, type ToolSource } from "../../agent/tool.ts";
import type { Claim } from "../../db/jobs.ts";
import { packagePath } from "../../db/package.ts";
import { listSkills, skillFiles, skillSize, type SkillFile, type SkillHeading } from "../../db/skills.ts";
import { COPIES_IN_A_REQUEST, type ByteBudget } from "../../lib/byte-budget.ts";
import { dataOf } from "../../lib/file-data.ts";
import type { ToolSettings } from "../settings.ts";
import { decodeText } from "../text.ts";
import type { Workspaces } from "../workspace/index.ts";
import { MOUNT } from "../workspace/paths.ts";
import { findSkills, folderFiles } from "./folders.ts";
import { MANIFEST, splitManifest } from "./format.ts";

export interface Skills {
  tools: ToolSource;
  /** The built-in skills and the operator's, which every chat has. */
  shared: SkillHeading[];
}

interface Needs {
  log: Logger;
  workspaces: Workspaces;
  bytes: ByteBudget;
  settings: Pick<ToolSettings, "skillsDir">;
}

const MAX_SHOWN_BYTES = 39_000;

/** Of two with one name, the later wins. */
const byName = <T extends SkillHeading>(skills: T[]) => new Map(skills.map((skill) => [skill.name, skill]));

/** A script that was saved on Windows would not run. */
function runnable({ path, bytes }: SkillFile): Buffer {
  const isScript = /\.(sh|py)$/.test(path) || bytes.subarray(0, 5).includes("#!");
  if (!isScript) return bytes;
  return Buffer.from(bytes.toString("latin1").replace(/^\xef\xbb\xbf|\r(?=\n)/g, ""), "latin1");
}

export async function loadSkills({ log, workspaces, bytes, settings }: Needs): Promise<Skills> {
  const dirs = [packagePath("skills"), ...(settings.skillsDir ? [settings.skillsDir] : [])];
  const shared = byName((await Promise.all(dirs.map((dir) => findSkills(dir, log)))).flat());

  /** A container sees only the workspace, so that is where a skill's files must be. */
  async function unpack(claim: Claim, name: string, files: SkillFile[]): Promise<string> {
    const folder = `${MOUNT}/.skills/${name}`;
    const list = files.map(({ path }) => path).join(", ");
    const copies = files.map((file) => ({
      path: `${folder}/${file.path}`,
      data: dataOf(runnable(file)),
      mode: 0o755,
    }));
    try {
      await workspaces.writeAll(claim, copies);
      return `This skill's files are in ${folder}/: ${list}`;
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return `This skill's files can be read with read_skill, but not run: ${list}\n${error.message}`;
    }
  }

  const tool = defineTool({
    name: "read_skill",
    description: "Load a skill's instructions, or one of its files.",
    effect: "read",
    keepsOrder: () => true,
    schema: z.object({ name: z.string(), file: z.string().optional() }),
    async run({ name, file }, { db, scope, claim, signal }) {
      using _share = await bytes.take(
        scope.id,
        (await skillSize(db, scope.id, name)) * COPIES_IN_A_REQUEST,
        signal,
      );
      const own = await skillFiles(db, scope.id, name);
      const folder = shared.get(name)?.folder;
      const files = own.length === 0 && folder ? await folderFiles(folder) : own;
      if (files.length === 0) throw new ToolError(`There is no skill named ${name}.`);
      const wanted = posix.normalize(file || MANIFEST).replace(`${MOUNT}/.skills/${name}/`, "");
      const found = files.find(({ path }) => path === wanted);
      if (!found) throw new ToolError(`The skill has no file ${wanted}.`);
      if (wanted !== MANIFEST) {
        if (found.bytes.length > MAX_SHOWN_BYTES) {
          return `${wanted} is too long to show here; page through it with read_file.\n${await unpack(claim, name, [found])}`;
        }
        const text = await decodeText(found.bytes);
        if (text.includes("\0")) throw new ToolError(`${wanted} is not text. Use it from code.`);
        return defuse(text);
      }
      const { instructions } = splitManifest(found.bytes.toString());
      const others = files.filter((other) => other !== found);
      return defuse(
        others.length > 0 ? `${instructions}\n\n${await unpack(claim, name, others)}` : instructions,
      );
    },
  });

  return {
    shared: [...shared.values()],
    async tools({ db, scope, holds }) {
      const own = holds.skills ? await listSkills(db, scope.id) : [];
      const all = byName<SkillHeading>([...shared.values(), ...own]);
      const list = [...all.values()].map(({ name, description }) => `- ${name}: ${description}`).join("\n");
      return [
        {
          ...tool,
          guide: `Before a task that one of these skills covers, call read_skill:\n${defuse(list)}`,
        },
      ];
    },
  };
}
