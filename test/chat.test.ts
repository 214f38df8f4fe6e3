import { readFileSync } from "node:fs";
import t from "tap";
import { call, never, say } from "./support/model.ts";
import { launch, prepareSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const skye = await prepareSkye(t);
const { model } = skye;

async function chat(...lines) {
  const run = launch(["chat"], { ...skye.env, TELEGRAM_BOT_TOKEN: "" }, skye.dir);
  run.child.stdin.end(lines.join("\n"));
  return { code: await run.closed, output: run.output };
}

t.test("skye chat has the same tools and menus, with no token", async (t) => {
  model.on(
    "write it",
    call("write_file", { path: "a.txt", content: "kept" }),
    say("**Here**\x1b[2J.", { files: ["a.txt"] }),
  );
  const { code, output } = await chat("hello", "write it", "/settings", "5");
  t.equal(code, 0);
  t.match(output, /echo: hello\n\nFile: .*\n\nHere\.\n\nSettings[^]*\[5\] ✓ Memory[^]*Memory: off/);
  t.equal(readFileSync(/File: (.*)/.exec(output)[1], "utf8"), "kept");
  t.same(skye.telegram.calls, []);
});

t.test("it and a server leave each other's work alone", async (t) => {
  await skye.spawn();
  model.on("the server's", { wait: never });
  const ann = skye.person();
  await ann.send("the server's");
  await until(() => model.about("the server's")[0]);
  await skye.process.stop("SIGKILL");
  t.match((await chat("alone")).output, "echo: alone");
  t.equal(model.about("the server's").length, 1);
  model.on("the server's", say("Resumed."));
  await skye.spawn();
  t.equal((await ann.next()).text, "Resumed.");
  t.match((await chat("together")).output, "echo: together");
  t.same(
    skye.telegram.sent.map(({ text }) => text),
    ["Resumed."],
  );
  t.equal((await ann.ask("still up?")).text, "echo: still up?");
});
