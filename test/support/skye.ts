/** Starts the real process, on its own Postgres and stand-ins. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { privateCluster } from "../../db/cluster.ts";
import { clientSettings } from "../../db/database.ts";
import { packagePath } from "../../db/package.ts";
import { API_KEY, startModel } from "./model.ts";
import { group, person } from "./people.ts";
import { startTelegram, TOKEN } from "./telegram.ts";
import { freePort, tempDir, until } from "./util.ts";

export const OWNER_ID = 500_000_001;

/** Runs the launcher with nothing of this machine's environment but PATH and the toolchain's place. */
export function launch(args, env, cwd) {
  const { PATH, HOME, XDG_CACHE_HOME, SKYE_TOOLCHAIN_DIR } = process.env;
  const child = spawn(packagePath("bin/skye"), args, {
    cwd,
    env: { PATH, HOME, XDG_CACHE_HOME, SKYE_TOOLCHAIN_DIR, ...env },
  });
  const run = {
    child,
    output: "",
    exited: once(child, "exit").then(([code]) => code),
    /** Resolves with the exit code once all output is in. */
    closed: once(child, "close").then(([code]) => code),
    isRunning: () => child.exitCode === null && child.signalCode === null,
    /** The log's lines, parsed. */
    logs: () =>
      run.output
        .split("\n")
        .slice(0, -1)
        .filter((line) => line.startsWith('{"'))
        .map((line) => JSON.parse(line)),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return run.exited;
    },
  };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => (run.output += text));
  return run;
}

/**
 * Stand-ins and a data folder, with no process yet. `settings` overrides the environment; it may be a
 * function of the harness. Access is open, and `skye.owner` is the owner. All is torn down with `t`.
 */
export async function prepareSkye(t, settings = {}) {
  const [telegram, model] = await Promise.all([startTelegram(), startModel()]);
  const dir = tempDir();
  const dataDir = join(dir, "data");
  const cluster = privateCluster(dataDir);
  let nextUpdateId = 1;

  const skye = {
    telegram,
    model,
    dir,
    dataDir,
    cluster,
    env: {},
    /** Every process started, each with `url`, `output`, `logs()` and `stop(signal)`. */
    processes: [],
    owner: undefined,
    get process() {
      return skye.processes.findLast((run) => run.isRunning());
    },
    get url() {
      return skye.process.url;
    },
    person: (options = {}) => person(skye, options),
    group: (options = {}) => group(skye, options),

    /** Starts one more process, and waits until it takes updates. */
    async spawn(more = {}) {
      const port = more.SKYE_PORT ?? (await freePort());
      const url = `http://127.0.0.1:${port}`;
      const env = { SKYE_PORT: port, SKYE_PUBLIC_URL: url, ...skye.env, ...more };
      const run = Object.assign(launch(["start"], env, dir), { url, polls: !env.SKYE_PUBLIC_URL });
      skye.processes.push(run);
      await until(
        async () => {
          if (!run.isRunning()) throw new Error(`Skye exited:\n${run.output}`);
          const isReady = (await fetch(`${url}/readyz`).catch(() => null))?.ok;
          return isReady && (run.polls || telegram.webhook);
        },
        "Skye to start",
        90_000,
      );
      return run;
    },

    async restart(signal = "SIGKILL", more = {}) {
      const { port } = new URL(skye.url);
      await skye.process.stop(signal);
      return skye.spawn({ SKYE_PORT: port, ...more });
    },

    /** Runs another subcommand to its end. */
    async run(args, more = {}) {
      const run = launch(args, { ...skye.env, ...more }, dir);
      run.child.stdin.end();
      return { code: await run.closed, output: run.output };
    },

    update: (fields) => ({ update_id: nextUpdateId++, ...fields }),

    post: (update, to = skye.process) =>
      fetch(`${to.url}/telegram/webhook`, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          "x-telegram-bot-api-secret-token": telegram.webhook.secret_token,
        },
        body: JSON.stringify(update),
      }),

    /** Hands Skye an update in the way that it asked for. */
    async deliver(fields, to = skye.process) {
      if (!to || to.polls) return void telegram.queue.push(skye.update(fields));
      const { status } = await skye.post(skye.update(fields), to);
      if (status !== 200) throw new Error(`The webhook answered ${status}:\n${to.output.slice(-2000)}`);
    },

    async sql(text, values = []) {
      const client = new pg.Client(clientSettings(skye.env.DATABASE_URL ?? cluster.url));
      client.on("error", () => {});
      await client.connect();
      try {
        return (await client.query(text, values)).rows;
      } finally {
        await client.end();
      }
    },

    /** Waits until no job or delivery is left, so that a test can assert that nothing more came. */
    settled: (timeoutMs) =>
      until(
        async () => {
          const pending = `select from jobs where state in ('waiting', 'running')
            union all select from outbox where failure is null union all select from inbox`;
          return (await skye.sql(pending)).length === 0;
        },
        "all jobs and deliveries to finish",
        timeoutMs,
      ),

    /** The folder of a person's or group's workspace. */
    async workspaceOf({ chat }) {
      const [{ id }] = await skye.sql("select id from scopes where chat_id = $1", [chat.id]);
      return join(skye.env.SKYE_WORKSPACES_DIR ?? join(dataDir, "workspaces"), String(id));
    },
  };

  skye.owner = skye.person({ id: OWNER_ID, name: "Owner" });
  skye.env = {
    TELEGRAM_BOT_TOKEN: TOKEN,
    TELEGRAM_API_ROOT: telegram.url,
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: API_KEY,
    SKYE_MODEL: "stand-in",
    SKYE_DATA_DIR: dataDir,
    SKYE_OWNER_IDS: String(OWNER_ID),
    SKYE_ACCESS: "open",
    SKYE_TELEGRAM_RATE: "0",
    DOCKER_HOST: `unix://${join(dir, "no-engine.sock")}`,
    ...(typeof settings === "function" ? await settings(skye) : settings),
  };

  t.teardown(async () => {
    await Promise.all(skye.processes.map((run) => run.stop("SIGKILL")));
    await cluster.leave();
    await Promise.all([telegram.close(), model.close()]);
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
    const violations = [...telegram.violations, ...model.violations];
    if (violations.length > 0)
      throw new Error(`A real service would have refused:\n${violations.join("\n")}`);
  });
  return skye;
}

/** `prepareSkye`, with one process running. */
export async function startSkye(t, settings = {}) {
  const skye = await prepareSkye(t, settings);
  await skye.spawn();
  return skye;
}
