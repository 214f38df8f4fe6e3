/** A trivial command through Skye, beside `docker run --rm` with the same limits. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { call, say } from "../support/model.ts";
import { startSkye } from "../support/skye.ts";
import { sleep, until } from "../support/util.ts";
import { median, printTable, timed } from "./measure.ts";

const ROUNDS = 15;
const FLAGS = `--rm --read-only --cap-drop ALL --security-opt no-new-privileges --network none --user 65532
  --memory 512m --memory-swap 512m --cpus 1 --pids-limit 128 --tmpfs /tmp:size=64m`.split(/\s+/);

export async function sandbox(t) {
  const { DOCKER_HOST } = process.env;
  if (!DOCKER_HOST)
    return console.log("\nContainers were left out: set DOCKER_HOST to an engine with the sandbox image.");
  const skye = await startSkye(t, { DOCKER_HOST });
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
    const volume = `${await skye.workspaceOf(ann)}:/workspace`;
    return timed(() =>
      promisify(execFile)("docker", ["run", ...FLAGS, "-v", volume, "skye-sandbox", "true"]),
    );
  }

  const ways = [() => throughSkye(300), () => throughSkye(0), throughDocker];
  const times = ways.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, way] of ways.entries()) times[index].push(await way().finally(() => sleep(150)));
  }
  const [written, whole, docker] = times.map(median);
  printTable(
    ["A trivial command, median, ms", "`docker run --rm`", "Skye", "Ratio", "Target"],
    [
      ["The model takes 300 ms to write the call", docker, written, written / docker, "0.25"],
      ["The call arrives whole", docker, whole, whole / docker, "1"],
    ],
  );
}
