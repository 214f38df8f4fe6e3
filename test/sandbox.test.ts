import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import t from "tap";
import { packagePath } from "../db/package.ts";
import { containersOf, relayTo, useEngine } from "./support/docker.ts";
import { call, never, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { until } from "./support/util.ts";

const { docker } = await useEngine(t);
const relay = await relayTo(t, docker);
const skye = await startSkye(t, {
  DOCKER_HOST: relay.host,
  SKYE_SANDBOX_MEMORY_MB: "256",
  SKYE_SANDBOX_CONCURRENCY: "2",
  SKYE_WORKSPACE_MAX_MB: "8",
});
const { model } = skye;
const shell = (seat, command) => use(seat, "shell_exec", { command });
const containers = () => containersOf(skye, docker);
const noContainers = () => until(async () => (await containers()).length === 0, "the containers to go");

/** Starts a command that runs until the file `go` appears, and returns the workspace. */
async function hold(seat, marker) {
  model.on(
    marker,
    call("shell_exec", { command: "touch began; until [ -e go ]; do sleep 0.05; done" }),
    say("ended"),
  );
  await seat.send(marker);
  const folder = await skye.workspaceOf(seat);
  await until(() => existsSync(join(folder, "began")));
  return folder;
}

t.test("a chat that runs no code starts no container, and the tools are brief", async (t) => {
  await skye.person().ask("only talk");
  t.same(await containers(), []);
  const { body, system } = model.about("only talk")[0];
  const ours = body.tools.filter((tool) => /^(shell_exec|python|read_skill)$/.test(tool.function.name));
  t.equal(ours.length, 3);
  t.ok(JSON.stringify(ours).length + /Before a task.*(\n- .*)+/.exec(system)[0].length < 1700);
});

t.test("folders too deep to measure fill the workspace, and a command can remove them", async (t) => {
  const ann = skye.person();
  t.match(await shell(ann, `echo kept > note; mkdir -p ${"d/".repeat(70)}`), "counts as full");
  t.match(await shell(ann, "cat note; echo more > other"), /counts as full[^]*kept/);
  t.equal(await readFile(join(await skye.workspaceOf(ann), "other"), "utf8"), "");
  t.notMatch(await shell(ann, "rm -rf d"), "full");
  t.match(await shell(ann, "echo more > other; cat other"), /^Exit code 0\.\n[^]*more/);
});

t.test("a spreadsheet becomes a chart", async (t) => {
  const [maker, ann] = [skye.person(), skye.person()];
  const code = `import openpyxl\nb = openpyxl.Workbook()\nfor row in [("Месяц", "Сумма"), ("Май", 3), ("Июнь", 4)]: b.active.append(row)\nb.save("s.xlsx")`;
  t.match(await use(maker, "python", { code }), "new: s.xlsx");
  const sheet = await readFile(join(await skye.workspaceOf(maker), "s.xlsx"));
  model.on(
    "chart this",
    call("read_skill", { name: "data-analysis" }),
    call("shell_exec", { command: "python3 .skills/data-analysis/scripts/overview.py sales.xlsx" }),
    call("python", {
      code: `import pandas\nd = pandas.read_excel("sales.xlsx")\nd.plot.bar(x="Месяц").figure.savefig("chart.png")\nprint(d["Сумма"].sum())`,
    }),
    say("Here it is", { files: ["chart.png"] }),
  );
  const photo = await ann.ask(ann.document("sales.xlsx", sheet, { caption: "chart this" }));
  const { results } = model.about("chart this")[3];
  t.match(results[1], "['Июнь', 4]");
  t.match(results[2], /^Exit code 0\.\n<untrusted source="output">\n7\n<[^]*new: chart.png/);
  t.equal(photo.method, "sendPhoto");
  t.equal(photo.file.bytes.toString("latin1", 1, 4), "PNG");
});

t.test("the image has the libraries that the model is told of", async (t) => {
  const code = `import scipy.stats, sympy, docx, pypdf, PIL.Image, xlrd, odf
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas
pdfmetrics.registerFont(ttfonts.TTFont("D", "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"))
c = Canvas("a.pdf"); c.setFont("D", 12); c.drawString(9, 9, "Привет"); c.save()
docx.Document().save("a.docx")
import os; os.system("pdftotext a.pdf -")`;
  t.match(await use(skye.person(), "python", { code }), /^Exit code 0[^]*Привет/);
});

t.test("a container is confined, and only its own workspace lasts", async (t) => {
  const ann = skye.person();
  const seen = await shell(
    ann,
    `echo uid=$(id -u); grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status; echo net=$(ls /sys/class/net).
     grep ' / ' /proc/mounts; df -m --output=size /tmp; env; cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us
     echo kept >kept; echo lost >/tmp/lost; sleep 99 & exit 3`,
  );
  for (const expected of [
    /^Exit code 3/,
    /uid=[1-9]/,
    /CapEff:\s0+\n/,
    /CapBnd:\s0+\n/,
    /NoNewPrivs:\s1/,
    /net=lo\./,
    / \/ \w+ ro,/,
    /\s64\n/,
    /\n100000/,
  ])
    t.match(seen, expected);
  t.notMatch(seen, /SKYE_|TELEGRAM|OPENAI|DOCKER/);
  t.match(await shell(ann, "cat kept /tmp/lost; rm kept"), /kept\ncat: .*No such file[^]*deleted: kept/);
  await shell(ann, "touch mine");
  t.equal(await shell(skye.person(), "ls -A"), "Exit code 0.");
  await noContainers();
});

t.test("each limit is enforced and named", async (t) => {
  const ann = skye.person();
  t.match(await use(ann, "python", { code: "b'x' * 2**30" }), /^Exit code 137.*memory limit of 256 MB/);
  const forks = "import subprocess\nfor _ in range(200): subprocess.Popen(['sleep', '60'])";
  t.match(await use(ann, "python", { code: forks }), "limit of 128 processes");
  t.match(await shell(ann, "yes"), "output limit");
  t.match(await shell(ann, "seq 100000"), /">\n1\n2\n[^]*bytes left out[^]*\n100000\n<\/untrusted>$/);
});

t.test("endless writing is stopped, and a full workspace still allows deleting", async (t) => {
  const ann = skye.person();
  t.match(await shell(ann, "yes >big"), /workspace is full[^]*big \(8388608 bytes/);
  t.match(await shell(ann, "echo more >more"), /workspace is full[^]*more \(0 bytes/);
  t.match(await shell(ann, "rm big more"), /^Exit code 0\.\n/);
  const many = "for ((i = 0; ; i++)); do head -c 1M /dev/zero >$'\\xff'$i; sleep 0.02; done";
  t.match(await shell(ann, many), /^The command was stopped. The workspace is full/);
});

t.test("what a command plants gives Skye's own file tools nothing", async (t) => {
  const ann = skye.person();
  const outside = join(skye.dir, "outside.txt");
  await writeFile(outside, "private words");
  await shell(ann, `ln -s ${outside} link; ln -s ${skye.dir} folder; ln -s .. up; mkfifo pipe`);
  for (const path of ["link", "folder/outside.txt", "up/../../../outside.txt", "pipe", outside]) {
    t.match(await use(ann, "read_file", { path }), /^Error/, path);
  }
  t.match(await use(ann, "write_file", { path: "folder/outside.txt", content: "x" }), /^Error/);
  for (const path of ["link", "pipe"]) await use(ann, "write_file", { path, content: "x" });
  t.equal(await readFile(outside, "utf8"), "private words");
  t.match(await shell(ann, "echo y >>link && cat link"), "xy");
});

t.test("the container starts while the model writes, and goes if the call never comes", async (t) => {
  const ann = skye.person();
  const named = { index: 0, id: "c", type: "function", function: { name: "python", arguments: "" } };
  model.on("dither", { stream: ({ delta }) => (delta({ tool_calls: [named] }), never) });
  await noContainers();
  await ann.send("dither");
  const [{ Mounts }] = await until(async () => (await containers()).length > 0 && containers());
  t.match(Mounts, { length: 1, 0: { Destination: "/workspace" } });
  await ann.ask("/stop");
  await noContainers();
});

t.test("containers are capped, and /stop frees a place for the chat that waits", async (t) => {
  const [ann, bob, cat] = [skye.person(), skye.person(), skye.person()];
  await hold(ann, "hold ann");
  const folder = await hold(bob, "hold bob");
  const waiting = shell(cat, "echo my turn");
  await until(
    async () =>
      (await skye.sql("select from jobs where started_call is not null and state = 'running'")).length === 3,
  );
  t.equal((await containers()).length, 2);
  await ann.ask("/stop");
  t.match(await waiting, "my turn");
  await writeFile(join(folder, "go"), "");
  t.equal((await bob.next()).text, "ended");
  await noContainers();
});

t.test("a command that another process left running is ended before files are touched", async (t) => {
  const ann = skye.person();
  await use(ann, "write_file", { path: "a", content: "text" });
  const left = await docker.createContainer({
    Image: "skye-sandbox",
    Cmd: ["sleep", "60"],
    HostConfig: { NetworkMode: "none" },
  });
  await left.start();
  const folder = await skye.workspaceOf(ann);
  await writeFile(join(folder, "../.running", basename(folder)), left.id);
  t.match(await use(ann, "read_file", { path: "a" }), "text");
  await t.rejects(left.inspect(), { statusCode: 404 });
});

t.test("an upload named like a standard module breaks nothing, and one's own modules import", async (t) => {
  const ann = skye.person();
  await shell(ann, "echo 'x = 41' | tee random.py mine.py");
  t.match(
    await use(ann, "python", { code: "import random, mine; print(random.randint(1, 1) + mine.x)" }),
    "42",
  );
});

t.test("an engine failure is explained, reported to the owners, and passes", async (t) => {
  const ann = skye.person();
  relay.cut();
  t.match(await shell(ann, "true"), "Error: The container engine failed");
  t.match((await skye.owner.next()).text, "Docker engine");
  await relay.open();
  t.equal(await shell(ann, "true"), "Exit code 0.");
});

t.test("a crash and a timeout leave no container, and others' containers are left alone", async (t) => {
  const ann = skye.person();
  const [{ id }] = await skye.sql("select id from installation");
  const create = (installation) =>
    docker.createContainer({
      Image: "skye-sandbox",
      Cmd: ["true"],
      Labels: { "skye.installation": installation, "skye.scope": "999" },
    });
  const foreign = await create("another");
  t.teardown(() => foreign.remove());
  await hold(ann, "hold through crash");
  await skye.process.stop("SIGKILL");
  await noContainers();
  await create(id);
  await skye.spawn({ SKYE_SANDBOX_TIMEOUT_SECONDS: "1" });
  await ann.next();
  t.match(await shell(ann, "echo so far; sleep 60"), /stopped. It reached the time limit of 1 s[^]*so far/);
  await noContainers();
  t.ok(await foreign.inspect());
});

t.test("a missing image is built in the background, and the tools then appear", async (t) => {
  const image = `skye-test-${process.pid}`;
  const run = await skye.restart("SIGTERM", { SKYE_SANDBOX_IMAGE: image });
  t.teardown(() => docker.getImage(image).remove());
  await until(() => run.output.includes("the sandbox image is built"), "the build", 200_000);
  t.equal(await shell(skye.person(), "true"), "Exit code 0.");
});

t.test("from inside a container, without root, a named volume's workspaces reach the sandbox", async (t) => {
  const volume = await docker.createVolume({});
  const name = volume.Name ?? volume.name;
  t.teardown(() => docker.getVolume(name).remove());
  const { socketPath } = docker.modem;
  const script = `import { chownSync, statSync } from "node:fs";
    chownSync("/data", 1234, 1234); process.setgid(statSync("/engine.sock").gid); process.setuid(1234);
    const { parseConfig } = await import("/app/server/config.ts");
    const { checkSandbox } = await import("/app/tools/sandbox/check.ts");
    const { tools } = parseConfig({ SKYE_DATA_DIR: "/data", DOCKER_HOST: "unix:///engine.sock" }, []);
    console.log("Found", JSON.stringify(await checkSandbox(tools)));`;
  // The one library that Node needs and the image lacks.
  const atomic = process.report.getReport().sharedObjects.filter((path) => path.includes("/libatomic"));
  const container = await docker.createContainer({
    Image: "skye-sandbox",
    User: "0",
    Tty: true,
    Cmd: ["/node/bin/node", "--input-type=module", "-e", script],
    HostConfig: {
      NetworkMode: "none",
      Binds: [
        `${name}:/data`,
        `${join(process.execPath, "../..")}:/node:ro`,
        ...atomic.map((path) => `${path}:/usr/lib/libatomic.so.1:ro`),
        `${packagePath()}:/app:ro`,
        `${socketPath}:/engine.sock`,
      ],
    },
  });
  await container.start();
  await container.wait();
  const output = String(await container.logs({ stdout: true }));
  await container.remove();
  t.match(output, '{"part":"volume","ok":true');
});

t.test(
  "with every built-in tool on, a first request is under 10 KiB and later ones repeat their start",
  async (t) => {
    const on = {
      SKYE_IMAGE_MODEL: "a",
      SKYE_SPEECH_MODEL: "b",
      SKYE_SEARCH_PROVIDER: "searxng",
      SKYE_SEARCH_URL: model.url,
    };
    await skye.restart("SIGKILL", on);
    const ann = skye.person();
    for (let turn = 0; turn < 30; turn++) await ann.ask(`budget question ${turn}`);
    const requests = model.about("budget question");
    t.same([requests[0].tools.length, Buffer.byteLength(requests[0].raw) < 10_240], [20, true]);
    const [before, last] = requests.slice(-2).map(({ raw }) => raw);
    t.ok(before.startsWith(last.slice(0, last.length * 0.9)));
  },
);
