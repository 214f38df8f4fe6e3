import { constants } from "node:fs";
import { lstat, mkdir, open } from "node:fs/promises";
import { join, posix } from "node:path";
import { ToolError } from "../../agent/tool.ts";
import type { ToolSettings } from "../settings.ts";

/**
 * The scopes' files. A path is what the model knows: relative, or under `/workspace`.
 * Callers hold the scope's chat lock. Refusals are `ToolError`s.
 */
export interface Workspaces {
  read(scopeId: number, path: string, maxBytes: number): Promise<Buffer>;
  /** Makes folders as needed, and replaces what is there. Returns the path under `/workspace`. */
  write(scopeId: number, path: string, bytes: Uint8Array): Promise<string>;
  /** Stores a file under a safe form of `name` that is not taken. Returns the path under `/workspace`. */
  save(scopeId: number, name: string, bytes: Uint8Array): Promise<string>;
}

const { O_RDONLY, O_WRONLY, O_CREAT, O_TRUNC, O_NOFOLLOW, O_NONBLOCK } = constants;

export function createWorkspaces({ settings }: { settings: Pick<ToolSettings, "workspaces"> }): Workspaces {
  async function locate(scopeId: number, path: string, create: boolean): Promise<string> {
    const [, root, ...parts] = posix.resolve("/workspace", path).split("/");
    const name = parts.pop();
    if (root !== "workspace" || !name) throw new ToolError(`${path} is not a file in /workspace.`);
    let folder = settings.workspaces.dir;
    for (const part of [String(scopeId), ...parts]) {
      folder = join(folder, part);
      if (create) await mkdir(folder, { recursive: true });
      const found = await lstat(folder).catch(() => null);
      if (!found?.isDirectory()) throw new ToolError(`There is no file ${path}.`);
    }
    return join(folder, name);
  }

  async function write(scopeId: number, path: string, bytes: Uint8Array): Promise<string> {
    const flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK;
    await using file = await open(await locate(scopeId, path, true), flags);
    await file.writeFile(bytes);
    return posix.resolve("/workspace", path);
  }

  return {
    write,
    async read(scopeId, path, maxBytes) {
      await using file = await open(
        await locate(scopeId, path, false),
        O_RDONLY | O_NOFOLLOW | O_NONBLOCK,
      ).catch(() => Promise.reject(new ToolError(`There is no file ${path}.`)));
      const found = await file.stat();
      if (!found.isFile()) throw new ToolError(`${path} is not a regular file.`);
      if (found.size > maxBytes) throw new ToolError(`${path} is over ${Math.round(maxBytes / 2 ** 20)} MB.`);
      return await file.readFile();
    },
    async save(scopeId, name, bytes) {
      const { name: stem, ext } = posix.parse(
        name.replace(/[\\/\p{Cc}]/gu, "_").replace(/^\.+/, "") || "file",
      );
      for (let copy = 1; ; copy++) {
        const path = copy === 1 ? stem + ext : `${stem} (${copy})${ext}`;
        if (!(await lstat(await locate(scopeId, path, true)).catch(() => null)))
          return write(scopeId, path, bytes);
      }
    },
  };
}
