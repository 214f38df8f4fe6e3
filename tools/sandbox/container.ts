/** One container: started ahead of need, given one command, and removed. */
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { Writable, type Duplex } from "node:stream";
import type Docker from "dockerode";
import { packagePath } from "../../db/package.ts";
import type { SandboxSettings } from "../settings.ts";
import { OWNER } from "../workspace/folder.ts";
import { MOUNT } from "../workspace/paths.ts";
import { ENGINE_TIMEOUT_MS, statusOf } from "./engine.ts";
import { Output } from "./output.ts";

export const MAX_PROCESSES = 128;
export const MAX_OUTPUT_BYTES = 16 * 2 ** 20;
const TMP_MB = 64;
const CPUS = 1;
/** The runner's own time limit is a fallback for a frozen Skye, so it comes later. */
const GRACE_SECONDS = 5;

const FILES = { bash: "command.sh", python3: "main.py" };

export interface Program {
  interpreter: keyof typeof FILES;
  source: string;
}

export interface Ending {
  /** Absent when the command was stopped or its container vanished. */
  exitCode?: number;
  limit?: "time" | "memory" | "processes" | "output" | "disk";
  output: string;
}

export interface Container {
  id: string;
  isOpen(): boolean;
  /** Never rejects. `stop` ends it early, with a limit's name as the reason where one was hit. */
  run(program: Program, maxFileBytes: number, stop: AbortSignal): Promise<Ending>;
  remove(): Promise<void>;
}

export interface Placement {
  name: string;
  /** The workspace, as the engine's host knows it. */
  source: string;
  labels: Record<string, string>;
}

async function specification(
  { image, memoryBytes, network, runtime }: SandboxSettings,
  { name, source, labels }: Placement,
): Promise<Docker.ContainerCreateOptions> {
  return {
    name,
    Image: image,
    Entrypoint: ["bash", "-c", await readFile(packagePath("sandbox-image/runner.sh"), "utf8")],
    Labels: labels,
    User: `${OWNER.uid}:${OWNER.gid}`,
    WorkingDir: MOUNT,
    Hostname: "sandbox",
    Env: ["HOME=/tmp", "LANG=C.UTF-8", "PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1"],
    OpenStdin: true,
    StdinOnce: true,
    // Beside `NetworkMode: none`, this halves the time that a start takes.
    NetworkDisabled: network === "none",
    HostConfig: {
      AutoRemove: true,
      Mounts: [{ Type: "bind", Source: source, Target: MOUNT }],
      Tmpfs: { "/tmp": `rw,exec,nosuid,nodev,mode=1777,size=${TMP_MB}m` },
      ReadonlyRootfs: true,
      CapDrop: ["ALL"],
      SecurityOpt: ["no-new-privileges"],
      NetworkMode: network,
      Runtime: runtime,
      Memory: memoryBytes,
      MemorySwap: memoryBytes,
      NanoCpus: CPUS * 1e9,
      PidsLimit: MAX_PROCESSES,
      Ulimits: [
        { Name: "core", Soft: 0, Hard: 0 },
        { Name: "nofile", Soft: 1024, Hard: 1024 },
      ],
      LogConfig: { Type: "none", Config: {} },
    },
  };
}

/** Resolves once the container is gone. */
export async function removeContainer(docker: Docker, id: string): Promise<void> {
  const container = docker.getContainer(id);
  const abortSignal = AbortSignal.timeout(ENGINE_TIMEOUT_MS);
  try {
    await container.remove({ force: true, v: true, abortSignal } as object).catch((error: unknown) => {
      // The engine is removing it already.
      if (statusOf(error) !== 409) throw error;
      return container.wait({ condition: "removed", abortSignal });
    });
  } catch (error) {
    if (statusOf(error) !== 404) throw error;
  }
}

function converse(docker: Docker, stream: Duplex, timeoutMs: number): Container["run"] {
  return ({ interpreter, source }, maxFileBytes, stop) => {
    const { promise, resolve } = Promise.withResolvers<Ending>();
    const marker = randomUUID();
    const lastLine = new RegExp(`${marker} (\\d+) (\\d+) (\\d+)\n$`);
    const output = new Output();
    const timer = setTimeout(() => end({ limit: "time" }), timeoutMs);
    const onStop = () => end({ limit: stop.reason === "disk" ? "disk" : undefined });

    function end(ending: Omit<Ending, "output">): void {
      clearTimeout(timer);
      stop.removeEventListener("abort", onStop);
      stream.destroy();
      resolve({ ...ending, output: output.text() });
    }

    // The runner's last line comes some 40 ms before the engine would report the exit.
    const sink = new Writable({
      write(chunk: Buffer, _encoding, done) {
        output.add(chunk);
        const [, exitCode, outOfMemory, refusedForks] = output.takeEnding(lastLine)?.map(Number) ?? [];
        const limit = outOfMemory ? "memory" : refusedForks ? "processes" : undefined;
        if (exitCode !== undefined) end({ exitCode, limit });
        else if (output.total > MAX_OUTPUT_BYTES) end({ limit: "output" });
        done();
      },
    });
    docker.modem.demuxStream(stream, sink, sink);
    stream.on("close", () => end({}));
    stop.addEventListener("abort", onStop);
    const seconds = Math.ceil(timeoutMs / 1000) + GRACE_SECONDS;
    const fields = [
      "",
      marker,
      interpreter,
      FILES[interpreter],
      seconds,
      Math.ceil(maxFileBytes / 1024),
      source,
    ];
    if (stop.aborted || stream.destroyed) onStop();
    else stream.write(`${fields.join("\0")}\0`);
    return promise;
  };
}

export async function startContainer(
  docker: Docker,
  settings: SandboxSettings,
  placement: Placement,
): Promise<Container> {
  const starting = new AbortController();
  const abortSignal = starting.signal;
  const timer = setTimeout(() => starting.abort(), ENGINE_TIMEOUT_MS);
  let stream: Duplex | undefined;

  function remove(): Promise<void> {
    stream?.destroy();
    return removeContainer(docker, placement.name);
  }

  try {
    const container = await docker.createContainer({
      ...(await specification(settings, placement)),
      abortSignal,
    });
    const streams = { stream: true, hijack: true, stdin: true, stdout: true, stderr: true };
    const attached = (stream = (await container.attach({ ...streams, abortSignal })) as Duplex);
    attached.on("error", () => {}).on("end", () => attached.destroy());
    attached.resume();
    await container.start({ abortSignal });
    return {
      id: container.id,
      isOpen: () => !attached.destroyed,
      run: converse(docker, attached, settings.timeoutMs),
      remove,
    };
  } catch (error) {
    void remove().catch(() => {});
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
