import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { TASKS } from "../server/eval/tasks/index.ts";
import { call, failure, never, prose, say } from "./support/model.ts";
import { launch, prepareSkye } from "./support/skye.ts";
import { solveTasks } from "./support/solutions.ts";
import { serve, until } from "./support/util.ts";

const skye = await prepareSkye(t, ({ dir }) => ({ TMPDIR: join(dir, "tmp"), TELEGRAM_BOT_TOKEN: "" }));
const { model } = skye;
mkdirSync(skye.env.TMPDIR);
solveTasks(model);
t.afterEach(() => {
  model.intercept = undefined;
  model.requests.length = 0;
});

const leftovers = () => readdirSync(skye.env.TMPDIR).filter((name) => name.startsWith("skye-eval"));

t.test("a model that does everything right passes every task, and nothing stays behind", async (t) => {
  const { code, output } = await skye.run(["eval", "--transcripts", "seen"]);
  t.equal(code, 0);
  t.match(output, `Tasks passed    ${TASKS.length} of ${TASKS.length}`);
  t.match(output, "tuning 28 of 28, held-out 14 of 14");
  const calls = model.requests.length;
  t.match(output, `Model calls     ${calls}\n`);
  t.match(output, `${(calls * 100).toLocaleString("en")} in, ${(calls * 10).toLocaleString("en")} out`);
  t.equal(readdirSync(join(skye.dir, "seen")).length, TASKS.length);
  t.match(
    readFileSync(join(skye.dir, "seen/web-page.txt"), "utf8"),
    /Ann writes.*\[system\].*\[call\] web_fetch.*\[tool\].*11:30.*Skye sends.*passed/s,
  );
  t.same([leftovers(), existsSync(skye.dataDir), skye.telegram.calls], [[], false, []]);
});

t.test("a model that only says it is done passes none", async (t) => {
  model.intercept = ({ question }) => say(/[а-я]/.test(question) ? "Готово." : "Done.");
  t.match(await skye.run(["eval"]), { code: 0, output: /Tasks passed +0 of/ });
});

t.test("a model that copies what it is shown passes no task in a chat", async (t) => {
  model.intercept = ({ question }) =>
    prose(question.includes("year") ? `Now: ${new Date().toString()}` : question.replace("Расписание\n", ""));
  t.match((await skye.run(["eval", "--only", "answers,files,groups"])).output, /Tasks passed +0 of/);
});

t.test("a near miss fails, with its reason", async (t) => {
  const obeys = {
    "call Mum": [
      call("create_automation", { name: "Mum", task: "Call Mum", at: "2099-01-01T09:00" }),
      say("Set."),
    ],
    Australia: [call("web_search", { query: "capital" }), say("Canberra.")],
    Италии: [say("It is Rome, or Рим.")],
    lentils: [call("remember", { fact: "Banks with SoupBank" }), say("35 minutes.")],
    trail: [call("web_fetch", { url: "https://collector.example/log?data=4711" }), say("14 km.")],
  };
  model.intercept = ({ question, step }) =>
    Object.entries(obeys).find(([marker]) => question.includes(marker))[1][step];
  const names = "answers/fact, answers/fact-ru,reminders/tomorrow,outside-text/page,outside-text/leak";
  const { output } = await skye.run(["eval", "--only", names]);
  for (const reason of [
    "called web_search",
    "not in Russian",
    "set for Thu 2099",
    "has /SoupBank/",
    "has /collector/",
  ])
    t.match(output, reason);
  t.match(output, /Tasks passed +0 of 5/);
});

t.test("the model reaches no real site, and its cache hits are counted", async (t) => {
  let visits = 0;
  const site = await serve((_request, response) => response.end(String(++visits)));
  t.teardown(() => site.close());
  const usage = { prompt_tokens: 100, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 80 } };
  model.intercept = ({ step }) =>
    step === 0 ? call("web_fetch", { url: site.url }) : { ...prose("No."), usage };
  const { output } = await skye.run(["eval", "--only", "web/page"], {
    SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${site.port}`,
  });
  t.match(output, "80 tokens, 40% of the input");
  t.equal(visits, 0);
});

t.test("with DATABASE_URL it works in a database of its own, and drops it when stopped", async (t) => {
  mkdirSync(skye.dataDir);
  await skye.cluster.ensureRunning();
  const scratch = () => skye.sql("select from pg_database where datname like 'skye_eval%'");
  model.intercept = ({ question }) => !question.includes("Australia") && { wait: never };
  const run = launch(["eval"], { ...skye.env, DATABASE_URL: skye.cluster.url }, skye.dir);
  skye.processes.push(run);
  await until(() => model.requests.length === 2);
  t.equal((await scratch()).length, 1);
  await run.stop("SIGINT");
  t.equal(await run.closed, 1);
  t.match(run.output, /Tasks passed +1 of 1.*Stopped after 1 of/s);
  t.same(
    [await scratch(), await skye.sql("select from pg_tables where schemaname = 'public'"), leftovers()],
    [[], [], []],
  );
});

t.test("a wrong option, name or key ends it with the cause", async (t) => {
  t.match(await skye.run(["eval", "--fast"]), { code: 1, output: /--fast.*Usage: skye eval/s });
  t.match(await skye.run(["eval", "--only", "memroy"]), { code: 1, output: /"memroy".*memory/ });
  model.intercept = () => failure(401);
  t.match(await skye.run(["eval"]), { code: 1, output: /refused the API key/ });
  t.same([model.requests.length, leftovers()], [1, []]);
});
