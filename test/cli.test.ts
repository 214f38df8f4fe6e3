import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "../db/package.ts";
import { API_KEY } from "./support/model.ts";
import { prepareSkye } from "./support/skye.ts";
import { TOKEN } from "./support/telegram.ts";
import { freePort, until } from "./support/util.ts";

const skye = await prepareSkye(t);

t.test("help, version and an unknown command", async (t) => {
  t.match(await skye.run(["--help"]), { code: 0, output: /^Usage: skye/ });
  t.match(await skye.run(["--version"]), { code: 0, output: /^\d+\.\d+\.\d+\n$/ });
  t.match(await skye.run(["strat"]), { code: 1, output: /Unknown command/ });
});

t.test("all faults in the settings are named together, without their values", async (t) => {
  const { code, output } = await skye.run([], {
    TELEGRAM_BOT_TOKEN: "",
    SKYE_MODEL: "",
    SKYE_PORT: "eighty",
    SKYE_SECRET: "tiny-secret",
    SKYE_MODEL_OPTIONS: "[",
    SKYE_SEARCH_PROVIDER: "brave",
  });
  t.equal(code, 1);
  for (const name of [
    "TELEGRAM_BOT_TOKEN",
    "SKYE_MODEL ",
    "SKYE_PORT",
    "SKYE_SECRET",
    "SKYE_MODEL_OPTIONS",
    "SKYE_SEARCH_API_KEY",
  ])
    t.match(output, name);
  t.notMatch(output, "tiny-secret");
});

t.test("a first start in a terminal asks, checks and saves", async (t) => {
  const { PATH, HOME } = process.env;
  const { TELEGRAM_API_ROOT, SKYE_DATA_DIR, DOCKER_HOST } = skye.env;
  const env = {
    PATH,
    HOME,
    TELEGRAM_API_ROOT,
    SKYE_DATA_DIR,
    DOCKER_HOST,
    SKYE_PORT: await freePort(),
    SKYE_ACCESS: "open",
  };
  const command =
    process.platform === "darwin"
      ? ["/dev/null", packagePath("bin/skye")]
      : ["-ec", `exec '${packagePath("bin/skye")}'`, "/dev/null"];
  const terminal = spawn("script", ["-q", ...command], { cwd: skye.dir, env });
  t.teardown(() => terminal.kill());
  let screen = "";
  terminal.stdout.on("data", (text) => (screen += text));
  const dialogue = [
    ["Bot token", "1:wrong"],
    [/refuses TELEGRAM_BOT_TOKEN[^]*Bot token/, TOKEN],
    ["Model endpoint", skye.model.url],
    ["API key", API_KEY],
    ["Model:", "stand-in"],
  ];
  for (const [prompt, typed] of dialogue) {
    await until(() => screen.match(prompt), String(prompt));
    screen = "";
    terminal.stdin.write(`${typed}\r`);
  }
  t.equal((await skye.person().ask("first words")).text, "echo: first words");
  const file = join(skye.dir, ".env");
  t.equal(statSync(file).mode & 0o777, 0o600);
  t.match(readFileSync(file, "utf8"), `TELEGRAM_BOT_TOKEN='${TOKEN}'`);
  terminal.stdin.write("\x03");
  t.same(await once(terminal, "exit"), [0, null]);
});

t.test(".env as Windows saves it is read, and the environment wins", async (t) => {
  writeFileSync(
    join(skye.dir, ".env"),
    '\ufeffSKYE_MODEL_OPTIONS={"temperature":0.2}\r\nSKYE_MODEL=from-file\r\n',
  );
  await skye.spawn();
  await skye.person().ask("which model");
  t.match(skye.model.about("which model")[0].body, { model: "stand-in", temperature: 0.2 });
  t.ok(await until(() => skye.telegram.calls.find(({ payload }) => payload.language_code === "ru")));
});

t.test("Skye refuses a wrong token, a taken port, another secret and a newer schema", async (t) => {
  const refuses = async (more, output) =>
    t.match(await skye.run(["start"], { SKYE_PORT: "0", ...more }), { code: 1, output });
  await refuses({ TELEGRAM_BOT_TOKEN: `${TOKEN}x` }, "refuses TELEGRAM_BOT_TOKEN");
  await refuses({ SKYE_PORT: new URL(skye.url).port }, "EADDRINUSE");
  await refuses({ SKYE_SECRET: "another".repeat(5) }, "skye reset-credentials");
  await refuses(
    { DATABASE_URL: `postgres://u:hunter2@127.0.0.1:${await freePort()}/x` },
    /^skye: Cannot use the database: connect ECONNREFUSED [\d.:]+ Check DATABASE_URL.\n$/,
  );
  await skye.sql("insert into migrations values (1000)");
  await refuses({}, "Upgrade Skye");
});

t.test("a data folder too deep for a socket works", async (t) => {
  const deep = await prepareSkye(t, ({ dir }) => ({
    SKYE_DATA_DIR: join(dir, "long folder name ".repeat(8)),
  }));
  await deep.spawn();
  t.equal((await deep.person().ask("deep")).text, "echo: deep");
  t.equal(await deep.process.stop(), 0);
});
