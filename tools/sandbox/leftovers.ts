/** Knowing which workspaces may still have a command running, this process's or a crashed one's. */
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { absent } from "../workspace/folder.ts";

export interface Leftovers {
  /** Notes, beside the workspaces where every process sees it, that the container is about to run a command. */
  begin(scopeId: number, containerId: string): Promise<void>;
  /** Drops the note once `removal` is done. */
  finish(scopeId: number, containerId: string, removal: Promise<void>): void;
  /** Waits for the last command's container to be gone, and removes it if nobody else is doing so. */
  settle(this: void, scopeId: number): Promise<void>;
}

export function trackLeftovers(dir: string, remove: (containerId: string) => Promise<void>): Leftovers {
  const notes = join(dir, ".running");
  const noteOf = (scopeId: number) => join(notes, String(scopeId));
  const noted = (scopeId: number) => readFile(noteOf(scopeId), "utf8").catch(absent);
  const finishing = new Map<number, Promise<unknown>>();

  async function drop(scopeId: number, containerId: string): Promise<void> {
    if ((await noted(scopeId)) === containerId) await rm(noteOf(scopeId), { force: true });
  }

  return {
    async begin(scopeId, containerId) {
      await mkdir(notes, { recursive: true });
      await writeFile(noteOf(scopeId), containerId);
    },
    finish(scopeId, containerId, removal) {
      const done: Promise<unknown> = removal
        .then(() => drop(scopeId, containerId))
        // A note that stays behind only costs the next user one call to the engine.
        .catch(() => {})
        .finally(() => finishing.get(scopeId) === done && finishing.delete(scopeId));
      finishing.set(scopeId, done);
    },
    async settle(scopeId) {
      await finishing.get(scopeId);
      const containerId = await noted(scopeId);
      if (!containerId) return;
      await remove(containerId);
      await drop(scopeId, containerId);
    },
  };
}
