/** Settings as people type and save them. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "../db/package.ts";
import { parseConfig } from "../server/config.ts";
import { addToEnvFile } from "../server/env-file.ts";
import { readEnvironment } from "../server/environment.ts";
import { prepareSkye } from "./support/skye.ts";
import { tempDir } from "./support/util.ts";

const skye = await prepareSkye(t);
const [dir, home] = [tempDir(), join(skye.dir, "home")];
const ours = { ...process.env };
t.teardown(() => rmSync(dir, { recursive: true }));
process.chdir(dir);

function setEnvironment(env) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}

/** The configuration that this `.env` and environment give, with its warnings. */
function read(file, env = {}) {
  writeFileSync(".env", file);
  setEnvironment({ HOME: home, ...env });
  try {
    const { values, remarks } = readEnvironment();
    return { ...parseConfig(values, [], remarks), warnings: remarks.map(({ detail }) => detail) };
  } finally {
    setEnvironment(ours);
  }
}

t.test("values are understood as they were meant, in .env and in the environment", async (t) => {
  for (const [name, meant, ...spellings] of [
    ["SKYE_DAILY_TOKENS", 1e6, "1,000,000", "1_000_000", "1 000 000", "1.000.000", "1M", "1000k", "1e6"],
    ["SKYE_DAILY_TOKENS", 1100, "1,100", "1.1k", "1,1 K", '"1100"', "'1100' # few", "1100 # few", "“1100”"],
    ["SKYE_DAILY_TOKENS", 0, "0", "unlimited"],
    ["SKYE_WORKSPACE_TTL_DAYS", 14, "14d", "14 days", "2w", "336h"],
    ["SKYE_WORKSPACE_TTL_DAYS", 0, "0", "Never", "off"],
    ["SKYE_TURN_SECONDS", 90, "90s", "1.5m", "1,5 min"],
    ["SKYE_SANDBOX_MEMORY_MB", 512, "512MB", "512m", "512Mi", "0.5 GB"],
    ["SKYE_WORKSPACE_MAX_MB", 0.001, "0.001"],
    ["SKYE_ACCESS", "open", "Open", "OPEN", "open\u200b"],
    ["SKYE_IMAGE_MODEL", "off", "OFF", "none", "false"],
    ["SKYE_SEARCH_PROVIDER", undefined, "off"],
    ["SKYE_METRICS_TOKEN", undefined, "off", "# none yet"],
    ["SKYE_SANDBOX_NETWORK", "none", "None"],
    ["SKYE_OWNER_IDS", ["1234", "5678"], "1234, 5678", "1234 5678", "1234;5678", '["1234", "5678"]'],
    ["SKYE_ALLOWED_PRIVATE_HOSTS", ["[::1]:80"], "[::1]:80"],
    ["SKYE_MODEL_OPTIONS", { stop: " #" }, `'{"stop":" #"}'`, `'{"stop":" #"}' # why`],
    ["SKYE_DATA_DIR", join(home, "skye"), "~/skye", "$HOME/skye", '"${HOME}/skye"'],
  ]) {
    for (const typed of spellings) {
      const line = [name, typed].map(String).join("=");
      const found = [read(line), read("", { [name]: typed })].map(({ settings }) => settings[name]);
      t.strictSame(found, [meant, meant], line);
    }
  }
  t.equal(read("SKYE_IMAGE_MODEL=OFF").tools.media.image, undefined);
  t.equal(read("SKYE_WORKSPACE_TTL_DAYS=0").tools.workspaces.ttlDays, 0);
});

t.test("what is ambiguous or would be lost is refused, with its cause", async (t) => {
  for (const [line, cause] of [
    ["SKYE_DAILY_TOKEN=1000", "Did you mean SKYE_DAILY_TOKENS"],
    ["SKYE_DATABASE_URL=postgres://x", "Did you mean DATABASE_URL"],
    ["SKYE_DAILY_TOKENS=100.000", "thousands or a fraction"],
    ["SKYE_WORKSPACE_MAX_MB=1,024", "thousands or a fraction"],
    ["SKYE_DAILY_TOKENS=1,00,0", "whole number"],
    ["SKYE_TURN_STEPS=2.5", "whole number"],
    ["SKYE_WORKSPACE_TTL_DAYS=1m", "number of days"],
    ["SKYE_WORKSPACE_TTL_DAYS=-1", "at least 0"],
    ["SKYE_PORT=off", "port number"],
    ["SKYE_IMAGE_MODEL=true", "model's name"],
    ["SKYE_OWNER_IDS=123,456,789", "inside an id"],
    ["SKYE_DATA_DIR=$STATE/skye", "does not expand"],
    ["SKYE_ACCESS: open", "Line 1 of .env must have the form SKYE_ACCESS=value"],
    ["set SKYE_ACCESS=open", "must have the form"],
    ["OPENAI_API_KEY=abc#def", "would cut OPENAI_API_KEY short"],
    ['OPENAI_API_KEY="abc', "no closing quote"],
    ['SKYE_NAMES="Skye","Sky"', "closing quote"],
    [Buffer.from("SKYE_NAMES=\xd1\xea\xe0\xe9", "latin1"), "Save the file as UTF-8"],
    [Buffer.from("SKYE_ACCESS=open", "utf16le"), "Save the file as UTF-8"],
  ])
    t.throws(() => read(line), { message: cause }, cause);
});

t.test(".env is read however it was saved, and can be added to", async (t) => {
  const text = "\ufeff# Mine\r\nskye_names = Скай\r\nexport SKYE_ACCESS=open\r\n";
  const wide = Buffer.from(text, "utf16le");
  for (const file of [text, text.replaceAll("\n", ""), Buffer.from(wide).swap16(), wide])
    t.match(read(file).settings, { SKYE_NAMES: ["Скай"], SKYE_ACCESS: "open" });
  await addToEnvFile([["SKYE_MODEL", "added"]]);
  t.match(read(readFileSync(".env")).settings, { SKYE_NAMES: ["Скай"], SKYE_MODEL: "added" });
  t.same(read(`SKYE_MODEL_OPTIONS='{\n  "seed": 1\n}'`).model.options, { seed: 1 });
});

t.test("other programs' variables stop nothing", async (t) => {
  const { settings, warnings } = read(readFileSync(packagePath(".env.example")), {
    SKYE_REPLICAS: "2",
    SKYE_HOST_PORT: "8080",
    SKYE_TOOLCHAIN_DIR: "/opt/skye",
    SKYE_SERVICE_HOST: "10.0.0.1",
    SKYE_SERVICE_PORT_HTTP: "80",
    SKYE_PORT: "tcp://10.0.0.1:80",
    SKYE_PORT_80_TCP_ADDR: "10.0.0.1",
    SKYE_DB_PORT: "tcp://10.0.0.2:5432",
    PORT: "3000",
    database_url: "mysql://other",
  });
  t.same([settings.SKYE_PORT, settings.DATABASE_URL, warnings], [8080, undefined, []]);
  t.match(read("SKYE_HOME=/srv\nDATABSE_URL=x").warnings.sort(), [/mean DATABASE_URL/, /SKYE_HOME is not/]);
});

t.test("a secret or a folder that is in use is not read in a new way", async (t) => {
  const SKYE_SECRET = `"${"s".repeat(32)}"`;
  t.equal(read("", { SKYE_SECRET }).settings.SKYE_SECRET, SKYE_SECRET);
  for (const folder of ["~/old", "disk #1"]) mkdirSync(folder, { recursive: true });
  t.equal(read("", { SKYE_DATA_DIR: "disk #1" }).settings.SKYE_DATA_DIR, "disk #1");
  t.throws(() => read("SKYE_DATA_DIR=~/old"), { message: "may hold data" });
  t.equal(read("SKYE_DATA_DIR=./~/old").dataDir, join(process.cwd(), "~/old"));
});

t.test("a start stops at a misspelt setting, and reports an unknown one", async (t) => {
  writeFileSync(join(skye.dir, ".env"), "SKYE_DAILY_TOKEN=1000\n");
  t.match(await skye.run(["start"], { SKYE_PORT: "0" }), {
    code: 1,
    output: "Did you mean SKYE_DAILY_TOKENS?",
  });
  writeFileSync(join(skye.dir, ".env"), "SKYE_COLOUR=blue\n");
  t.match((await skye.spawn()).output, "SKYE_COLOUR is not a setting");
});
