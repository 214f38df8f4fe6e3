import { randomUUID } from "node:crypto";
import { mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../../db/fault.ts";
import type { ToolSettings } from "../settings.ts";
import { codeOf, openFolder } from "../workspace/folder.ts";
import { startContainer } from "./container.ts";
import { openEngine, type Engine } from "./engine.ts";
import { hasImage } from "./image.ts";

type Settings = Pick<ToolSettings, "sandbox" | "workspaces">;

export interface Finding {
  part: "engine" | "image" | "volume";
  ok: boolean;
  /** What was found and, for a fault, how to mend it. */
  detail: string;
}

/** Has a real container write a file, and reads it back. */
async function tryVolume(engine: Engine, { sandbox, workspaces }: Settings): Promise<void> {
  const name = `skye-check-${randomUUID()}`;
  const folder = join(workspaces.dir, name);
  await using cleanup = new AsyncDisposableStack();
  try {
    await mkdir(workspaces.dir, { recursive: true, mode: 0o700 });
    cleanup.use(await openFolder(Buffer.from(folder), true));
  } catch (error) {
    throw new Fault(`Cannot write to ${workspaces.dir} (${codeOf(error)}). Set SKYE_WORKSPACES_DIR.`);
  }
  cleanup.defer(() => rm(folder, { recursive: true, force: true }));
  const placement = { name, source: await engine.hostPath(folder), labels: {} };
  const container = await startContainer(await engine.client(), sandbox, placement);
  cleanup.defer(() => container.remove());
  await container.run({ interpreter: "bash", source: "echo ok >probe" }, 1024, new AbortController().signal);
  await readFile(join(folder, "probe")).catch(() => {
    throw new Fault(`A container cannot write to ${workspaces.dir}. See docs/workspaces.md.`);
  });
}

/** Checks the engine, the image and the volume in turn, and stops at the first fault. Needs no database. */
export async function checkSandbox(settings: Settings): Promise<Finding[]> {
  const { dockerHost, image } = settings.sandbox;
  const engine = openEngine(dockerHost);
  const findings: Finding[] = [];
  let part: Finding["part"] = "engine";
  try {
    const isBuilt = await hasImage(engine, image);
    findings.push({ part, ok: true, detail: "The Docker engine answers." });
    part = "image";
    if (!isBuilt) throw new Fault(`The image ${image} is missing. Run \`skye sandbox build\`.`);
    findings.push({ part, ok: true, detail: `The image ${image} is there.` });
    part = "volume";
    await tryVolume(engine, settings);
    findings.push({ part, ok: true, detail: `A container can write to ${settings.workspaces.dir}.` });
  } catch (error) {
    // No person's data is involved, so the engine's own words are safe, and they name the cause.
    const { message } = error as Error;
    findings.push({
      part,
      ok: false,
      detail: error instanceof Fault ? message : `A container did not start: ${message}`,
    });
  }
  return findings;
}
