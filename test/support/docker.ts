/** A real engine for the container tests. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import Docker from "dockerode";
import { packagePath } from "../../db/package.ts";
import { tempDir } from "./util.ts";

const run = promisify(execFile);

/** The engine in `DOCKER_HOST`, or one started for this file. With neither, skips the file. */
export async function useEngine(t) {
  let host = process.env.DOCKER_HOST;
  t.setTimeout(900_000);
  if (host) {
    const hasImage = await new Docker()
      .getImage("skye-sandbox")
      .inspect()
      .catch(() => null);
    if (!hasImage) await run(packagePath("bin/skye"), ["sandbox", "build"], { maxBuffer: 2 ** 26 });
  } else if (process.getuid() === 0 && ["/usr/sbin/dockerd", "/usr/bin/mmdebstrap"].every(existsSync)) {
    const dir = tempDir();
    t.teardown(async () => {
      await run(packagePath(".ci/engine"), ["stop", dir]);
      await rm(dir, { recursive: true, force: true });
    });
    await run(packagePath(".ci/engine"), ["start", dir], { maxBuffer: 2 ** 26 });
    host = process.env.DOCKER_HOST = `unix://${dir}/docker.sock`;
  } else {
    t.plan(0, "no Docker engine: set DOCKER_HOST to run the container tests");
    process.exit(0);
  }
  return { host, docker: new Docker() };
}

/** A socket that leads to the engine, and that a test can cut. */
export async function relayTo(t, docker) {
  const dir = tempDir();
  const path = join(dir, "relay.sock");
  const { socketPath, host, port } = docker.modem;
  const sockets = new Set();
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ ...(host ? { host, port } : { path: socketPath }), allowHalfOpen: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on("error", () => to.destroy())
        .on("close", () => to.end())
        .pipe(to);
    }
  });
  const relay = {
    host: `unix://${path}`,
    open: () => once(server.listen(path), "listening"),
    cut() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  t.teardown(() => (relay.cut(), rm(dir, { recursive: true })));
  await relay.open();
  return relay;
}

export async function containersOf(skye, docker) {
  const [{ id }] = await skye.sql("select id from installation");
  return docker.listContainers({ all: true, filters: { label: [`skye.installation=${id}`] } });
}
