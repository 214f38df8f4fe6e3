/** Tries each `skye` that `.ci/package DIR` has installed. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import t from "tap";
import { packagePath } from "../db/package.ts";
import { useEngine } from "./support/docker.ts";
import { fixture } from "./support/media.ts";
import { prepareSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { freePort, until } from "./support/util.ts";

const { host } = await useEngine(t);

for (const path of ["global/bin/skye", "project/node_modules/.bin/skye"]) {
  const program = resolve(process.argv[2], path);
  t.test(program, { timeout: 600_000 }, async (t) => {
    const skye = await prepareSkye(t, { DOCKER_HOST: host, SKYE_PORT: await freePort() });
    const { PATH, HOME, SKYE_TOOLCHAIN_DIR } = process.env;
    const env = { PATH, HOME, SKYE_TOOLCHAIN_DIR, ...skye.env };
    const run = (...args) => spawn(program, args, { cwd: skye.dir, env, stdio: ["ignore", "ignore", 2] });
    t.notOk(existsSync(join(realpathSync(program), "../../server")), "it is no checkout");
    t.same(await once(run("sandbox", "build"), "exit"), [0, null]);

    const server = run("start");
    const exited = once(server, "exit");
    t.teardown(() => server.kill());
    await until(() => skye.telegram.calls.some(({ method }) => method === "getUpdates"), "a start", 90_000);
    const ann = skye.person();
    t.match(await use(ann, "python", { code: "print(6 * 7)" }), "42");
    const [{ system }] = skye.model.requests;
    t.match(system, readFileSync(packagePath("agent/prompt.md"), "utf8").trim());
    t.match(await use(ann, "read_skill", { name: "data-analysis" }), "overview.py");
    // Documents are read by a child process, which has its own entry point.
    writeFileSync(join(await skye.workspaceOf(ann), "report.pdf"), fixture("report.pdf"));
    t.match(await use(ann, "read_file", { path: "report.pdf" }), /page 1/i);
    t.same(await once(run("doctor"), "exit"), [0, null]);
    t.same(await once(run("backup", "skye.tgz"), "exit"), [0, null]);
    server.kill();
    t.same(await exited, [0, null]);
  });
}
