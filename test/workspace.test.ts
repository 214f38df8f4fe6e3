import { existsSync } from "node:fs";
import { mkdir, rename, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import t from "tap";
import { readAll } from "../lib/file-data.ts";
import { openInside } from "../tools/workspace/files.ts";
import { safeName } from "../tools/workspace/paths.ts";
import { call, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const skye = await startSkye(t, { SKYE_WORKSPACE_MAX_MB: "0.1", SKYE_WORKSPACES_MAX_MB: "0.15" });
const { model } = skye;
const write = (seat, path, content) => use(seat, "write_file", { path, content });

async function clear(seat) {
  await seat.press(await seat.press(await seat.ask("/workspace"), "Clear"), "Delete all");
  return seat.next();
}

t.test("without an engine the code tools are absent, and start-up says why", async (t) => {
  await skye.person().ask("what can you do");
  t.same(
    model.about("what can you do")[0].tools.filter((name) => /python|shell/.test(name)),
    [],
  );
  t.match(skye.process.output, "shell_exec and python are off. No Docker engine answers");
  t.match(await skye.run(["sandbox", "build"]), { code: 1, output: /No Docker engine answers.*DOCKER_HOST/ });
});

t.test("a written file is sent with its name and bytes, and a missing one is an error", async (t) => {
  const ann = skye.person().in(skye.group({ forum: true }), 7);
  model.on(
    "my résumé",
    call("write_file", { path: "résumé.csv", content: "é,я\r\n1,2" }),
    say("", { files: ["/workspace/résumé.csv"], final: false }),
    say("", { files: ["missing.csv"] }),
    say("sorry"),
  );
  const sent = await ann.ask("Skye, my résumé");
  t.equal(sent.file.name, "résumé.csv");
  t.equal(String(sent.file.bytes), "é,я\r\n1,2");
  t.equal(Number(sent.message_thread_id), 7);
  t.equal((await ann.next()).text, "sorry");
  t.match(model.about("my résumé")[3].results[2], "Error: There is no file missing.csv");
});

t.test("/workspace lists files, and in a group only admins clear it", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann] });
  t.match((await ann.in(group).ask("/workspace")).text, "no files yet");
  await write(ann.in(group), "notes/<b>.txt", "x".repeat(2048));
  const screen = await bob.in(group).ask("/workspace");
  t.match(screen.text, /2 kB of 102.4 kB used. Files: 1.\n.*deleted on[^]*notes\/.*\.txt · 2 kB/);
  t.match((await ann.ask("/workspace")).text, "no files yet");
  t.match(await bob.in(group).tap(screen, "Clear"), "admins");
  t.match((await clear(ann.in(group))).text, "empty now");
  t.notOk(existsSync(await skye.workspaceOf(group)));
});

t.test("over either limit, adding is refused and shrinking and clearing are not", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const content = "x".repeat(90_000);
  await write(ann, "a", content);
  t.match(await write(ann, "b", content), "The workspace is full");
  t.match(await write(bob, "a", content), "space for workspaces is full");
  t.notMatch(await write(ann, "a", content.slice(1)), "Error");
  await clear(ann);
  t.notMatch(await write(bob, "a", content), "Error");
  await clear(bob);
});

t.test("a tree too deep to walk can be cleared", async (t) => {
  const ann = skye.person();
  await write(ann, "a", "x");
  await mkdir(join(await skye.workspaceOf(ann), "d/".repeat(200)), { recursive: true });
  t.match(await write(ann, "b", "x"), "full");
  t.match((await clear(ann)).text, "empty now");
});

t.test("a folder swapped for a link during reads never leads outside", async (t) => {
  const [root, outside] = [join(skye.dir, "root"), join(skye.dir, "outside")];
  for (const [folder, text] of [
    [join(root, "real"), "inside"],
    [outside, "outside"],
  ]) {
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, "file"), text);
  }
  await symlink(outside, join(root, "link"));
  async function read() {
    await using file = await openInside(root, { path: "d/file" }, 100);
    return String(await readAll(file));
  }
  const seen = new Set();
  for (let round = 0; round < 300; round++) {
    await rename(join(root, "real"), join(root, "d"));
    const reading = read().catch(() => "refused");
    for (let ticks = round * 3; ticks > 0; ticks--) await setImmediate();
    await rename(join(root, "d"), join(root, "real"));
    await rename(join(root, "link"), join(root, "d"));
    seen.add(await reading);
    await rename(join(root, "d"), join(root, "link"));
  }
  t.ok(seen.has("inside"));
  t.notOk(seen.has("outside"));
});

t.test("any name becomes one visible file name", async (t) => {
  await fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 300, size: "max" }), (chosen) => {
      const name = safeName(chosen, 12);
      return /^[^./][^/]*$/.test(name) && !name.includes("\0") && Buffer.byteLength(name) <= 255;
    }),
    { seed: 1 },
  );
  t.equal(safeName("data.tar.gz", 2), "data (2).tar.gz");
});
