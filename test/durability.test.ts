import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { privateCluster } from "../db/cluster.ts";
import { API_KEY, call, failure, never, say, together } from "./support/model.ts";
import { prepareSkye, startSkye } from "./support/skye.ts";
import { TOKEN } from "./support/telegram.ts";
import { gate, sleep, until } from "./support/util.ts";

const texts = (who) => who.received().map(({ text }) => text);
const postmaster = (dataDir) =>
  Number.parseInt(readFileSync(join(dataDir, "postgres/postmaster.pid"), "utf8"));

t.test("one process", async (t) => {
  const skye = await startSkye(t, { LOG_LEVEL: "trace" });
  const { model, telegram } = skye;

  await t.test("a repeated update is answered once, also after a restart", async (t) => {
    const ann = skye.person();
    const slow = gate();
    model.on("repeated", { ...say("Once."), wait: slow.opened });
    const update = skye.update({ message: ann.message("repeated") });
    const answers = await Promise.all([skye.post(update), skye.post(update), skye.post(update)]);
    slow.open();
    await skye.settled();
    await skye.restart();
    answers.push(await skye.post(update));
    await skye.settled();
    t.same(
      [answers.map(({ status }) => status), texts(ann), model.about("repeated").length],
      [[200, 200, 200, 200], ["Once."], 1],
    );
  });

  await t.test("kill -9 during the model call loses nothing, and repeats no effect", async (t) => {
    const ann = skye.person();
    const first = together(
      call("remember", { fact: "Saved before the crash" }),
      say("On it.", { final: false }),
    );
    model.on("before the kill", first, { wait: never });
    await ann.send("before the kill");
    await until(() => model.about("before the kill")[1] && ann.received()[0]);
    await until(async () => (await skye.sql("select from outbox")).length === 0);
    await ann.send("behind it");
    model.on("before the kill", first, say("Resumed."));
    await skye.restart();
    await skye.settled();
    t.same(texts(ann), ["On it.", "Resumed.", "echo: behind it"]);
    t.same(
      model.about("before the kill").map(({ step }) => step),
      [0, 1, 1],
    );
  });

  await t.test("kill -9 during a Telegram outage loses nothing", async (t) => {
    const ann = skye.person();
    let tries = 0;
    telegram.intercept = (method) =>
      method === "sendMessage" && tries++ % 2 ? "drop" : { status: 502, description: "Bad Gateway" };
    await ann.send("during the outage");
    await until(() => tries >= 2);
    await skye.restart();
    await ann.send("still down");
    telegram.intercept = undefined;
    await skye.settled();
    t.same(texts(ann), ["echo: during the outage", "echo: still down"]);
  });

  await t.test("a job that keeps crashing the process ends in one notice", async (t) => {
    const ann = skye.person();
    model.on("poison", { wait: never });
    await ann.send("poison");
    await until(() => model.about("poison")[0]);
    await ann.send("next one");
    await skye.sql("update jobs set attempts = 5 where state = 'running'");
    await skye.restart();
    await skye.settled();
    t.match(texts(ann), [/went wrong/, "echo: next one"]);
  });

  await t.test("200 chats wait for the model at the same time", async (t) => {
    const all = gate();
    model.on("crowd", { ...say("Served."), wait: all.opened });
    const people = Array.from({ length: 200 }, () => skye.person());
    await Promise.all(people.map((person) => person.send("crowd")));
    await until(() => model.about("crowd").length === 200);
    t.same(await skye.sql("select from pg_stat_activity where state = 'idle in transaction'"), []);
    all.open();
    await skye.settled();
    t.same(people.flatMap(texts), Array(200).fill("Served."));
  });

  await t.test("SIGTERM lets a turn finish", async (t) => {
    const ann = skye.person();
    const slow = gate();
    model.on("draining", { ...say("Finished."), wait: slow.opened });
    await ann.send("draining");
    await until(() => model.about("draining")[0]);
    const leaving = skye.process;
    const exited = leaving.stop();
    await until(() => leaving.output.includes("stopping"));
    slow.open();
    t.equal(await exited, 0);
    t.same(texts(ann), ["Finished."]);
    t.throws(() => postmaster(skye.dataDir), "the last process stops the cluster");
  });

  await t.test("polling answers what waited at Telegram", async (t) => {
    const ann = skye.person();
    await ann.send("while down");
    await skye.spawn({ SKYE_PUBLIC_URL: "" });
    t.equal((await ann.next()).text, "echo: while down");
    t.equal((await ann.ask("while polling")).text, "echo: while polling");
    await until(() => telegram.queue.length === 0);
  });

  await t.test("a crashed private cluster is started again", async (t) => {
    const ann = skye.person();
    process.kill(postmaster(skye.dataDir), "SIGKILL");
    t.equal((await ann.ask("after the crash")).text, "echo: after the crash");
  });

  await t.test("no secret or message text is in the logs", async (t) => {
    const ann = skye.person();
    model.on("quoted back", failure(400, `Bad request: quoted back ${API_KEY}`));
    await ann.ask("quoted back");
    telegram.intercept = () => ({ status: 400, description: 'Bad Request: refused "echo: refused text"' });
    await ann.send("refused text");
    await until(() => skye.process.output.includes("delivery given up"));
    const logs =
      skye.processes.map((run) => run.output).join("") +
      readFileSync(join(skye.dataDir, "postgres.log"), "utf8");
    const secret = readFileSync(join(skye.dataDir, "secret"), "utf8");
    t.match(logs, "delivery given up");
    for (const text of [
      TOKEN.split(":")[1],
      API_KEY,
      secret,
      "quoted back",
      "refused text",
      "the outage",
      "Saved before",
    ]) {
      t.notMatch(logs, text);
    }
  });
});

t.test("two processes, started together", async (t) => {
  const skye = await prepareSkye(t);
  const { model } = skye;
  const both = await Promise.all([skye.spawn(), skye.spawn()]);
  const runner = (marker) =>
    until(async () => {
      const [job] = await skye.sql("select scope_id from jobs where state = 'running'");
      return job && model.about(marker)[0] && job;
    });

  await t.test("twenty quick messages reach the model in order, one turn at a time", async (t) => {
    const ann = skye.person();
    let [active, most] = [0, 0];
    model.on("quick ", async ({ question }) => {
      most = Math.max(most, ++active);
      await sleep(25);
      active--;
      return say(question);
    });
    const sent = Array.from({ length: 20 }, (_, index) => `quick ${index}`);
    for (const [index, text] of sent.entries())
      await skye.deliver({ message: ann.message(text) }, both[index % 2]);
    await skye.settled();
    t.same([texts(ann).join("\n"), most], [sent.join("\n"), 1]);
  });

  await t.test("/stop works from either process", async (t) => {
    for (const [index, run] of [...both, ...both].entries()) {
      const ann = skye.person();
      model.on(`stop me ${index}`, { wait: never });
      await ann.send(`stop me ${index}`);
      await runner(`stop me ${index}`);
      await skye.deliver({ message: ann.message("/stop") }, run);
      await until(() => model.about(`stop me ${index}`)[0].aborted);
      t.equal((await ann.next()).text, "Stopped.");
    }
  });

  await t.test("a frozen process loses its locks, and its late write is refused", async (t) => {
    const ann = skye.person();
    const [frozen] = both;
    await both[1].stop();
    const late = gate();
    model.on("freeze", { ...say("From the frozen one."), wait: late.opened });
    await ann.send("freeze");
    await runner("freeze");
    frozen.child.kill("SIGSTOP");
    late.open();
    model.on("freeze", say("From the living one."));
    await skye.spawn();
    await ann.next(40_000);
    frozen.child.kill("SIGCONT");
    await until(
      () =>
        frozen.logs().some(({ outcome }) => outcome === "handed over") ||
        frozen.logs().at(-1).outcome === "stopped",
    );
    await skye.settled();
    t.same(texts(ann), ["From the living one."]);
    await frozen.stop();
  });

  await t.test("SIGTERM hands an unfinished turn to the next process", async (t) => {
    const ann = skye.person();
    model.on("hand over", { wait: never });
    await ann.send("hand over");
    await runner("hand over");
    model.on("hand over", say("Taken over."));
    const leaving = skye.process;
    await skye.spawn();
    t.equal(await leaving.stop(), 0);
    t.equal((await ann.next()).text, "Taken over.");
  });
});

t.test("a restart of an external Postgres loses nothing", async (t) => {
  let external;
  const skye = await startSkye(t, async ({ dir }) => {
    external = privateCluster(dir);
    await external.ensureRunning();
    return { DATABASE_URL: external.url };
  });
  const ann = skye.person();
  const slow = gate();
  skye.model.on("mid-turn", { ...say("Survived."), wait: slow.opened });
  await ann.send("mid-turn");
  await until(() => skye.model.about("mid-turn")[0]);
  process.kill(postmaster(skye.dir), "SIGQUIT");
  await until(async () => (await fetch(`${skye.url}/readyz`)).status === 503);
  slow.open();
  const update = skye.update({ message: ann.message("while away") });
  t.equal((await skye.post(update)).status, 503);
  await external.ensureRunning();
  await until(async () => (await skye.post(update)).status === 200);
  await skye.settled();
  t.same(texts(ann), ["Survived.", "echo: while away"]);
  await skye.process.stop();
  await external.leave();
});
