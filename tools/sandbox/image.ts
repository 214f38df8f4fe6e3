/** Finding and building the image that code runs in. */
import { createInterface } from "node:readline";
import { Fault } from "../../db/fault.ts";
import { packagePath } from "../../db/package.ts";
import { codeOf } from "../workspace/folder.ts";
import { statusOf, type Engine } from "./engine.ts";

const BUILD_TIMEOUT_MS = 30 * 60_000;

/** Whether the engine has the image. Throws a `Fault` with the remedy when the engine does not answer. */
export async function hasImage(engine: Engine, image: string): Promise<boolean> {
  try {
    return !!(await engine.look(`/images/${image}/json`));
  } catch (cause) {
    throw new Fault(
      codeOf(cause) === "EACCES"
        ? "Skye's user may not use the Docker engine's socket. Add the user to the socket's group."
        : `No Docker engine answers (${codeOf(cause) || statusOf(cause) || "bad address"}). Install or start Docker, or set DOCKER_HOST.`,
      { cause },
    );
  }
}

export async function buildImage(
  engine: Engine,
  image: string,
  signal: AbortSignal,
  onProgress: (text: string) => void,
): Promise<void> {
  const docker = await engine.client();
  const input = await docker.buildImage(
    { context: packagePath("sandbox-image"), src: ["Dockerfile"] },
    {
      t: image,
      forcerm: true,
      // Packages must be reachable on engines without a bridge, too.
      networkmode: "host",
      abortSignal: AbortSignal.any([signal, AbortSignal.timeout(BUILD_TIMEOUT_MS)]),
    },
  );
  for await (const line of createInterface({ input })) {
    const { stream, error } = JSON.parse(line || "{}") as { stream?: string; error?: string };
    // The engine's words here are about Skye's own Dockerfile, so they are safe to show.
    if (error) throw new Fault(`Building the sandbox image failed: ${error.slice(-300)}`);
    if (stream) onProgress(stream);
  }
}
