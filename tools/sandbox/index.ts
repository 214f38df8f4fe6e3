import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type Docker from "dockerode";
import type { Logger } from "pino";
import { ToolError, type ToolContext, type ToolSource } from "../../agent/tool.ts";
import { alertOwners } from "../../db/alerts.ts";
import { underClaim } from "../../db/claims.ts";
import type { Claim } from "../../db/jobs.ts";
import { runCommand, type CommandNeeds } from "./command.ts";
import { removeContainer, startContainer, type Container, type Program } from "./container.ts";
import { openEngine, statusOf } from "./engine.ts";
import { buildImage, hasImage } from "./image.ts";
import { trackLeftovers } from "./leftovers.ts";
import { createPool } from "./pool.ts";
import { codeTools } from "./tools.ts";

export interface Sandbox {
  tools: ToolSource;
  /** Looks for the engine and the image. Never throws. */
  start(): Promise<void>;
  /** Removes this installation's containers whose chats are idle: a crash left those behind. */
  sweep(withChat: (scopeId: number, task: () => Promise<void>) => Promise<boolean>): Promise<void>;
  close(): Promise<void>;
}

const INSTALLATION_LABEL = "skye.installation";
const SCOPE_LABEL = "skye.scope";
const LOOK_AGAIN_MS = 15_000;
const BUILD_AGAIN_MS = 3_600_000;

export function createSandbox(needs: CommandNeeds & { log: Logger; installationId: string }): Sandbox {
  const { db, log, workspaces, installationId } = needs;
  const { sandbox: settings, workspaces: volume } = needs.settings;
  const engine = openEngine(settings.dockerHost);
  const closing = new AbortController();
  let isOn = false;
  let hostDir: string | undefined;
  let builtAt = -Infinity;
  let isBuilding = false;

  const removalFailed = (error: unknown) => log.warn({ err: error }, "removing a container failed");
  // Files work without the engine, so its failure to end a command must not block them.
  const remove = (id: string) =>
    engine
      .client()
      .then((docker) => removeContainer(docker, id))
      .catch(removalFailed);
  const leftovers = trackLeftovers(volume.dir, remove);
  const pool = createPool(settings.concurrency, launch, removalFailed);
  workspaces.settleWith(leftovers.settle);

  async function launch(claim: Claim): Promise<Container> {
    const scopeId = claim.scope_id;
    const [docker] = await Promise.all([engine.client(), workspaces.create(claim)]);
    hostDir ??= await engine.hostPath(volume.dir);
    return startContainer(docker, settings, {
      name: `skye-${randomUUID()}`,
      source: join(hostDir, String(scopeId)),
      labels: { [INSTALLATION_LABEL]: installationId, [SCOPE_LABEL]: String(scopeId) },
    });
  }

  function build(): void {
    if (isBuilding || performance.now() - builtAt < BUILD_AGAIN_MS) return;
    [isBuilding, builtAt] = [true, performance.now()];
    log.info({ image: settings.image }, "building the sandbox image; code can run once that is done");
    void buildImage(engine, settings.image, closing.signal, (text) => log.debug(text.trim()))
      .then(() => {
        [isOn, builtAt] = [true, -Infinity];
        log.info("the sandbox image is built");
      })
      .catch((error: unknown) => log.warn({ err: error }, "no sandbox image; `skye sandbox build` shows why"))
      .finally(() => (isBuilding = false));
  }

  /** Keeps looking until the engine and the image are both there. From then on the tools stay. */
  async function look(isFirst: boolean): Promise<void> {
    if (isOn || closing.signal.aborted) return;
    try {
      if (await hasImage(engine, settings.image)) isOn = true;
      else build();
    } catch (error) {
      if (isFirst) log.warn(`shell_exec and python are off. ${(error as Error).message}`);
    }
    if (isOn) log.info({ image: settings.image }, "shell_exec and python are on");
    else setTimeout(() => void look(false), LOOK_AGAIN_MS).unref();
  }

  async function engineFailure(error: unknown): Promise<never> {
    log.warn({ err: error, status: statusOf(error) }, "the Docker engine failed; run `skye doctor`");
    if (!(await hasImage(engine, settings.image).catch(() => true))) build();
    if (isBuilding) throw new ToolError("The sandbox is being set up. Code can run again in a few minutes.");
    await alertOwners(db, "engine");
    throw new ToolError(
      "The container engine failed, so code cannot run just now. It may work again shortly.",
    );
  }

  async function execute(program: Program, { scope, claim, signal }: ToolContext): Promise<string> {
    const [lease] = await Promise.all([pool.take(claim, signal), leftovers.settle(scope.id)]);
    try {
      const container = await lease.container.catch(engineFailure);
      return await runCommand(needs, claim, signal, async (maxFileBytes, stop) => {
        await underClaim(db, claim, () => leftovers.begin(scope.id, container.id));
        const ending = await container.run(program, maxFileBytes, stop);
        leftovers.finish(scope.id, container.id, lease.release());
        const vanished = ending.exitCode === undefined && !ending.limit && !stop.aborted;
        if (vanished) await hasImage(engine, settings.image).catch(engineFailure);
        return ending;
      });
    } finally {
      void lease.release();
    }
  }

  const tools = codeTools(settings, ({ claim, signal }) => pool.warm(claim, signal), execute);

  return {
    tools: () => (isOn ? tools : []),
    start: () => look(true),
    async sweep(withChat) {
      if (!isOn) return;
      const filters = encodeURIComponent(
        JSON.stringify({ label: [`${INSTALLATION_LABEL}=${installationId}`] }),
      );
      const found = await engine
        .look<Docker.ContainerInfo[]>(`/containers/json?all=true&filters=${filters}`)
        .catch(removalFailed);
      for (const { Id, Labels } of found ?? []) await withChat(Number(Labels[SCOPE_LABEL]), () => remove(Id));
    },
    async close() {
      closing.abort();
      await pool.close();
    },
  };
}
