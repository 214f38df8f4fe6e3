/** Reaching the Docker engine. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { get, type IncomingMessage } from "node:http";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { json } from "node:stream/consumers";
import type Docker from "dockerode";

export interface Engine {
  client(): Promise<Docker>;
  /** Asks for a path of the API. Undefined means that there is no such thing. */
  look<T>(path: string): Promise<T | undefined>;
  /** What the engine's host calls one of Skye's folders. They differ when Skye is in a container itself. */
  hostPath(folder: string): Promise<string>;
}

export const ENGINE_TIMEOUT_MS = 30_000;
const LOOK_TIMEOUT_MS = 3000;

export function statusOf(error: unknown): number | undefined {
  return (error as { statusCode?: number }).statusCode;
}

function socketOf(host: string | undefined): string | undefined {
  if (host) return /^unix:\/\/(.+)/.exec(host)?.[1];
  const desktop = join(homedir(), ".docker/run/docker.sock");
  return existsSync(desktop) ? desktop : "/var/run/docker.sock";
}

export function openEngine(host: string | undefined): Engine {
  const socketPath = socketOf(host);
  let loaded: Promise<Docker> | undefined;

  function client(): Promise<Docker> {
    // dockerode reads an address only from the environment, and this one may come from `.env`.
    if (host) process.env.DOCKER_HOST = host;
    return (loaded ??= import("dockerode").then(({ default: Client }) => new Client()));
  }

  async function look<T>(path: string): Promise<T | undefined> {
    const signal = AbortSignal.timeout(LOOK_TIMEOUT_MS);
    if (!socketPath) {
      const { modem } = await client();
      const request = { path, method: "GET", abortSignal: signal, statusCodes: { 200: true } };
      return new Promise((resolve, reject) =>
        modem.dial(request, (error, body) =>
          error && statusOf(error) !== 404 ? reject(error) : resolve((body ?? undefined) as T | undefined),
        ),
      );
    }
    // dockerode takes 100 ms and 30 MiB to load, which a process that runs no code should not pay.
    const [response] = (await once(get({ socketPath, path, signal }), "response")) as [IncomingMessage];
    const body = await json(response);
    const { statusCode } = response;
    if (statusCode !== 200 && statusCode !== 404) throw Object.assign(new Error(), { statusCode });
    return statusCode === 200 ? (body as T) : undefined;
  }

  async function hostPath(folder: string): Promise<string> {
    const real = await realpath(folder);
    const mountInfo = await readFile("/proc/self/mountinfo", "utf8").catch(() => "");
    const ownId = /\/([\da-f]{64})\/(?:userdata\/)?hostname \/etc\/hostname /.exec(mountInfo)?.[1];
    const own = ownId ? await look<Docker.ContainerInspectInfo>(`/containers/${ownId}/json`) : undefined;
    const mount = own?.Mounts.filter(({ Destination }) => `${real}/`.startsWith(`${Destination}/`))
      .sort((a, b) => a.Destination.length - b.Destination.length)
      .at(-1);
    return mount ? join(mount.Source, relative(mount.Destination, real)) : real;
  }

  return { client, look, hostPath };
}
