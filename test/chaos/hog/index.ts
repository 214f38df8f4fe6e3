/** One process under a memory cap, while some chats do all the heaviest things at once and others just talk. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { MB, pageOf, peakMiB, serveMcp, startHeavyMcp } from "../../support/heavy.ts";
import { say } from "../../support/model.ts";
import { prepareSkye } from "../../support/skye.ts";
import { freePort, serve, sleep } from "../../support/util.ts";
import { createCap } from "./cap.ts";
import { HOGS } from "./hogs.ts";

const MIB = 2 ** 20;
const CAP_MIB = 1024;
const TARGETS = { memoryMiB: 512, pauseMs: 250, waitMs: 250 };
const MODEL_MS = 200;
const TALKERS = 40;
const TALK_EVERY_MS = 200;
const METRICS_TOKEN = "hog-run";

const HOG_CHECKS = {
  alive: "nothing ran out of memory",
  memory: `the process stayed within ${TARGETS.memoryMiB} MiB`,
  pause: `its event loop never paused for over ${TARGETS.pauseMs} ms`,
  answered: "every plain message was answered",
  prompt: `95% of them within ${TARGETS.waitMs} ms of the model's time`,
  hogs: "the heavy chats got all that they asked for",
};

async function openWorld(t, polling) {
  const noise = randomBytes(49 * MB);
  const page = pageOf(100_000);
  const mcp = await startHeavyMcp(t, 30 * MB);
  const toolNames = Array.from({ length: 1000 }, (_, n) => `tool${n}`);
  const catalogue = await serveMcp(t, toolNames, () => [], "Lists the invoices of an account. ".repeat(12));
  const site = await serve(async (request, response) =>
    request.url === "/file"
      ? response.end(noise.subarray(0, 20 * MB))
      : response.writeHead(200, { "content-type": "text/html" }).end(page),
  );
  t.teardown(() => site.close());
  const cap = createCap(CAP_MIB * MIB);
  t.teardown(() => cap.remove());
  const skye = await prepareSkye(t, {
    SKYE_ALLOWED_PRIVATE_HOSTS: `${mcp.host},${catalogue.host},127.0.0.1:${site.port}`,
    SKYE_METRICS_TOKEN: METRICS_TOKEN,
    // Telegram's real pace.
    SKYE_TELEGRAM_RATE: "",
    ...(polling && { SKYE_PUBLIC_URL: "" }),
  });
  skye.telegram.weighsUploads = true;
  skye.telegram.intercept = (method) => (method === "getChatMember" ? sleep(3000) : undefined);
  skye.model.on("plain ", ({ question }) => ({ ...say(question), wait: MODEL_MS }));

  // Before it starts anything, so that its Postgres and its parsers are under the cap too.
  const starting = skye.spawn({ SKYE_PORT: await freePort() });
  cap.add(skye.processes[0].child.pid);
  await starting;
  return { skye, cap, noise, mcp, catalogue, site };
}

/** Plain messages at a steady rate. Returns, in order, how long each took beyond the model's time. */
async function talk({ skye }, isGoingOn) {
  const talkers = Array.from({ length: TALKERS }, () => skye.person());
  const asked = new Map();
  const waits = [];
  skye.telegram.onSent = ({ text }) => {
    if (asked.has(text)) waits.push(performance.now() - asked.get(text) - MODEL_MS);
    asked.delete(text);
  };
  let count = 0;
  for (; isGoingOn(); await sleep(TALK_EVERY_MS)) {
    const text = `plain ${count++}`;
    asked.set(text, performance.now());
    void talkers[count % TALKERS].send(text).catch(() => {});
    // The stand-in would otherwise keep every picture that it is shown.
    skye.model.requests.length = 0;
  }
  for (let tries = 0; tries < 300 && asked.size > 0; tries++) await sleep(100);
  return { count, waits };
}

/** The longest pause since this was last asked. */
async function longestPauseMs(run) {
  const response = await fetch(`${run.url}/metrics`, {
    headers: { authorization: `Bearer ${METRICS_TOKEN}` },
  });
  return Number(/^nodejs_eventloop_lag_max_seconds (\S+)/m.exec(await response.text())[1]) * 1000;
}

function percentile(values, share) {
  return Math.round(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]);
}

/** `only` keeps the hogs whose names hold it. */
export async function hog(t, { polling, only = "" }) {
  const world = await openWorld(t, polling);
  const { skye, cap } = world;
  const [run] = skye.processes;
  const findings = [];
  const find = (check, detail) => findings.push({ check, detail });
  const deeds = [];
  for (const [name, prepare] of Object.entries(HOGS))
    if (name.includes(only)) deeds.push({ name, deed: await prepare(world) });
  // Or the first commits would wait behind the files that this script has just laid out.
  execFileSync("sync");
  await longestPauseMs(run);

  let heldBytes = 0;
  let isBusy = true;
  const startedAt = performance.now();
  const watch = setInterval(() => (heldBytes = Math.max(heldBytes, cap.heldBytes())), 100);
  const talking = talk(world, () => isBusy);
  const doing = deeds.map(async ({ name, deed }) => {
    await deed().catch((error) => find("hogs", `${name}: ${error.message.slice(0, 300)}`));
    console.log(`${String(Math.round((performance.now() - startedAt) / 1000)).padStart(5)} s  ${name}`);
  });
  await Promise.race([Promise.all(doing), run.exited]);
  isBusy = false;
  clearInterval(watch);
  const { count, waits } = await talking;
  if (!run.isRunning()) throw new Error(`Skye ended under the load:\n${run.output.slice(-2000)}`);

  const peak = peakMiB(run);
  const pauseMs = Math.round(await longestPauseMs(run));
  const [median, p95, worst] = [0.5, 0.95, 1].map((share) => percentile(waits, share));
  if (cap.kills() > 0) find("alive", `processes killed: ${cap.kills()}`);
  if (peak > TARGETS.memoryMiB) find("memory", `${peak} MiB`);
  if (!(pauseMs <= TARGETS.pauseMs)) find("pause", `${pauseMs} ms`);
  if (waits.length < count) find("answered", `${waits.length} of ${count}`);
  if (!(p95 <= TARGETS.waitMs)) find("prompt", `${p95} ms`);
  const counts = {
    "MiB, the process at its peak": peak,
    "MiB, with its parsers and Postgres": Math.round(heldBytes / MIB),
    "ms, the longest pause of its event loop": pauseMs,
    "ms beyond the model's time, median": median,
    "ms beyond the model's time, 95th percentile": p95,
    "ms beyond the model's time, 95th percentile of the first minute": percentile(
      waits.slice(0, 60_000 / TALK_EVERY_MS),
      0.95,
    ),
    "ms beyond the model's time, worst": worst,
    "plain messages": count,
  };
  return { checks: HOG_CHECKS, findings, counts };
}
