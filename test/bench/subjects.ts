/** Skye and the relay, each on its own Postgres and stand-ins, behind one interface. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { Agent, request } from "node:http";
import { packagePath } from "../../db/package.ts";
import { prose, say } from "../support/model.ts";
import { prepareSkye } from "../support/skye.ts";
import { freePort, sleep } from "../support/util.ts";
import { cpuMs, memoryMiB } from "./measure.ts";

const ANSWER = "An answer of an ordinary length, with **one** thing in bold. ".repeat(4);

/** Every built-in tool is on. The code tools need an engine in DOCKER_HOST. */
const allOn = ({ model }) => ({
  SKYE_IMAGE_MODEL: "image",
  SKYE_SPEECH_MODEL: "speech",
  SKYE_TRANSCRIBE_MODEL: "transcribe",
  SKYE_SEARCH_PROVIDER: "searxng",
  SKYE_SEARCH_URL: model.url,
  SKYE_CONCURRENT_TURNS: "1000",
  ...(process.env.DOCKER_HOST && { DOCKER_HOST: process.env.DOCKER_HOST }),
});

async function subject(t, start, more) {
  const skye = await prepareSkye(t, (harness) => ({ ...allOn(harness), ...more }));
  const port = await freePort();
  const agent = new Agent({ keepAlive: true, maxSockets: 100 });
  const waiting = new Map();
  let child;
  t.teardown(() => agent.destroy());

  // Answers skip the stand-in's checks, whose time would count against the larger request.
  skye.model.intercept = ({ tools }) => ({ ...(tools.length > 0 ? say : prose)(ANSWER), wait: self.modelMs });
  skye.telegram.onSent = (message) => waiting.get(message.chat_id)?.(message);

  const post = (update) =>
    new Promise((resolve, reject) => {
      const headers = {
        "content-type": "application/json",
        "x-telegram-bot-api-secret-token": skye.telegram.webhook?.secret_token ?? "",
      };
      request(
        { host: "127.0.0.1", port, agent, headers, method: "POST", path: "/telegram/webhook" },
        (response) => response.resume().on("end", resolve),
      )
        .on("error", reject)
        .end(JSON.stringify(update));
    });

  const self = {
    skye,
    modelMs: 0,
    cpuMs: () => cpuMs(child.pid, skye.dataDir),
    memoryMiB: () => memoryMiB(child.pid, skye.dataDir),
    /** Resolves with the next message to the chat that `accepts` takes. */
    arrival: (who, accepts = (_message) => true) =>
      new Promise((resolve) => waiting.set(who.chat.id, (message) => accepts(message) && resolve(message))),
    /** From the webhook to the answer. Like Telegram, it sends the update until it is taken. */
    async turn(who, content = "What should I cook tonight, if I have rice, two eggs and half a cabbage?") {
      const answered = self.arrival(who);
      const update = skye.update({ message: who.message(content) });
      while (
        await post(update).then(
          () => false,
          () => true,
        )
      )
        await sleep(2);
      await answered;
    },
    async stop() {
      child.kill("SIGKILL");
      await once(child, "exit");
    },
    /** Does not wait until it is up. */
    async start() {
      child = await start(skye, port);
    },
  };
  t.teardown(() => child?.kill("SIGKILL"));
  await self.start();
  return self;
}

export const benchSkye = (t, more = {}) =>
  subject(
    t,
    async (skye, port) => {
      const up = skye.spawn({ SKYE_PORT: port });
      // The first start tells the stand-in the webhook's secret.
      if (!skye.telegram.webhook) await up;
      else up.catch(() => {});
      return skye.processes.at(-1).child;
    },
    more,
  );

export const benchRelay = (t) =>
  subject(t, async ({ cluster, env, dataDir }, port) => {
    mkdirSync(dataDir, { recursive: true });
    await cluster.ensureRunning();
    return spawn(process.execPath, [packagePath("test/bench/relay.js")], {
      env: { ...env, DATABASE_URL: cluster.url, SKYE_PORT: port },
      stdio: "inherit",
    });
  });
