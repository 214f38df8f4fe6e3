/** A trivial command through Skye, beside `docker run --rm` with the same limits. Needs `DOCKER_HOST`. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { call, say } from "../support/model.ts";
import { startSkye } from "../support/skye.ts";
import { sleep, until } from "../support/util.ts";

const ROUNDS = 15;
const { DOCKER_HOST } = process.env;
if (!DOCKER_HOST) throw new Error("Set DOCKER_HOST to an engine that has the sandbox image.");

let teardown;
const skye = await startSkye({ teardown: (task) => (teardown = task) }, { DOCKER_HOST });
const ann = skye.person();
const turns = () => skye.process.logs().filter((line) => line.msg === "turn");

/** From the end of the model's call until its result is stored. */
async function throughSkye(writeMs) {
  const before = turns().length;
  skye.model.on("run", { ...call("shell_exec", { command: "true" }), writeMs }, say("done"));
  await ann.ask("run");
  const [result] = skye.model.requests.at(-1).results;
  if (result !== "Exit code 0.") throw new Error(result);
  return (await until(() => turns()[before])).toolMs;
}

async function throughDocker() {
  const flags = `--rm --read-only --cap-drop ALL --security-opt no-new-privileges --network none --user 65532
    --memory 512m --memory-swap 512m --cpus 1 --pids-limit 128 --tmpfs /tmp:size=64m`.split(/\s+/);
  const volume = `${await skye.workspaceOf(ann)}:/workspace`;
  const startedAt = performance.now();
  await promisify(execFile)("docker", ["run", ...flags, "-v", volume, "skye-sandbox", "true"]);
  return performance.now() - startedAt;
}

const ways = {
  "Skye, call written over 300 ms": () => throughSkye(300),
  "Skye, call arrives whole": () => throughSkye(0),
  "docker run --rm": throughDocker,
};
try {
  const times = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, way] of Object.entries(ways)) {
      times[name].push(await way());
      await sleep(150);
    }
  }
  for (const [name, all] of Object.entries(times)) {
    console.log(`${name}: median ${all.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(0)} ms`);
  }
} finally {
  await teardown();
}
