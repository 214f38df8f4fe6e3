/** Follows docs/deployment.md and docs/operations.md on the engine that `run` started. */
import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { packagePath } from "../../db/package.ts";
import { prepareSkye } from "../../test/support/skye.ts";
import { use } from "../../test/support/tools.ts";
import { until } from "../../test/support/util.ts";

/** The engine's host, as containers see it. Nothing outside this network can reach it. */
const HOST = "172.17.0.1";
const socket = process.env.DOCKER_HOST.replace("unix://", "");
const teardowns = [];
const skye = await prepareSkye({ teardown: (task) => teardowns.push(task) });
const { dir, telegram, model } = skye;

async function shell(command) {
  console.log(`$ ${command}`);
  const env = { ...process.env, COMPOSE_PROJECT_NAME: "skye" };
  return (await promisify(exec)(command, { cwd: dir, env, timeout: 300_000 })).stdout;
}

/** The stand-ins listen on loopback. */
function reachable(url) {
  const { port } = new URL(url);
  createServer((near) => {
    const far = connect(port, "127.0.0.1");
    near
      .on("error", () => far.destroy())
      .pipe(far.on("error", () => near.destroy()))
      .pipe(near);
  }).listen(port, HOST);
  return url.replace("127.0.0.1", HOST);
}

for (const path of ["compose.yaml", "deploy", "sandbox-image", ".env.example"]) {
  cpSync(packagePath(path), join(dir, path), { recursive: true });
}
const { DOCKER_HOST: _host, SKYE_DATA_DIR: _dir, ...usual } = skye.env;
const settings = {
  ...usual,
  TELEGRAM_API_ROOT: reachable(telegram.url),
  OPENAI_BASE_URL: reachable(model.url),
  // Plain HTTP, because no certificate authority is in reach.
  SKYE_PUBLIC_URL: `http://${HOST}`,
  COMPOSE_PROFILES: "caddy",
  SKYE_REPLICAS: 2,
  SKYE_METRICS_TOKEN: "metrics",
  DOCKER_SOCKET: socket,
  POSTGRES_IMAGE: "trial-postgres",
  CADDY_IMAGE: "trial-caddy",
};
writeFileSync(
  join(dir, "answers"),
  Object.entries(settings)
    .map(([name, value]) => `${name}=${String(value)}\n`)
    .join(""),
);

// In the place of a process, so that updates are posted to Caddy.
skye.processes.push({ url: settings.SKYE_PUBLIC_URL, output: "", isRunning: () => true, stop() {} });
const up = async () => {
  await shell("docker-compose up -d --wait");
  await until(async () => telegram.webhook && (await fetch(`${skye.url}/readyz`).catch(() => null))?.ok);
};
const [ann, bob] = [skye.person(), skye.person()];

try {
  await shell("cat .env.example answers >.env");
  await assert.rejects(shell("docker-compose up -d"), /Set it in .env/);
  await shell(
    `printf 'POSTGRES_PASSWORD=%s\\nDOCKER_GID=%s\\n' "$(openssl rand -hex 24)" "$(stat -c %g ${socket})" >>.env`,
  );
  await up();
  console.log(await shell("docker-compose ps"));
  assert.equal((await shell("docker port skye-postgres-1")).trim(), "");

  assert.match(
    await use(ann, "python", { code: "open('a.txt', 'w').write(str(6 * 7)); print('written')" }),
    /written/,
  );
  assert.match(await use(ann, "read_file", { path: "a.txt" }), /42/);
  assert.match(
    await use(bob, "shell_exec", { command: "id -u; ls -A | wc -l; ls /data" }),
    /1000\n0\n.*No such/,
  );
  console.log(await shell("docker-compose exec -T skye skye doctor"));

  const scrape = 'curl -s -H "Authorization: Bearer metrics"';
  assert.match(
    await shell(`${scrape} http://$(docker-compose port skye 8080)/metrics`),
    /skye_database_up 1/,
  );
  assert.equal(await shell(`${scrape} ${skye.url}/metrics`), "");

  await shell("docker kill skye-skye-1");
  await until(async () => (await fetch(`${skye.url}/readyz`)).ok);
  assert.match(await use(ann, "shell_exec", { command: "cat a.txt" }), /42/);
  await use(ann, "remember", { fact: "The cat is Murka" });

  await shell("(umask 077; docker-compose run --rm -T skye backup - >skye.tgz)");
  await shell("docker-compose down --volumes");
  console.log(await shell("docker-compose run --rm -T skye restore - <skye.tgz"));
  await up();
  assert.match(await use(ann, "shell_exec", { command: "echo 0 >>a.txt; cat a.txt" }), /420/);
  assert.match(await use(ann, "recall", { query: "cat" }), /Murka/);

  // The engine that built the images serves as a separate one.
  const shared = join(dir, "workspaces");
  const override = { environment: { SKYE_WORKSPACES_DIR: shared }, volumes: [`${shared}:${shared}`] };
  writeFileSync(join(dir, "compose.override.yaml"), JSON.stringify({ services: { skye: override } }));
  await shell(
    `install -d -o 1000 ${shared}; echo DOCKER_SOCKET=${socket.replace("/stack/", "/build/")} >>.env`,
  );
  await up();
  assert.match(await use(bob, "shell_exec", { command: "echo far >b.txt; ls" }), /b\.txt/);
  assert.equal(await shell(`cat ${shared}/*/b.txt`), "far\n");

  await shell("echo DOCKER_SOCKET=/dev/null >>.env");
  await up();
  assert.match(await use(bob, "read_file", { path: "b.txt" }), /far/);
  console.log("The stack works.");
} catch (error) {
  console.error(error, await shell("docker-compose logs --tail 30"));
  process.exitCode = 1;
} finally {
  await shell("docker-compose down --volumes");
  for (const teardown of teardowns) await teardown();
}
process.exit();
