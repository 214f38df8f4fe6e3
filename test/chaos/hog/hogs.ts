/**
 * The heaviest things that the limits allow. Each hog prepares its chats, and returns the deed,
 * which throws unless its own people get what they asked for.
 */
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import sharp from "sharp";
import { createHook } from "../../support/automations.ts";
import { logOf, MB, numbered, plant } from "../../support/heavy.ts";
import { call, say, together } from "../../support/model.ts";

export const PATIENCE_MS = 600_000;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const all = (count, make) => Promise.all(times(count, make));
let deeds = 0;

async function awaitText(who, pattern) {
  for (;;) {
    const message = await who.next(PATIENCE_MS);
    if (pattern.test(message.text ?? "")) return message;
    assert.doesNotMatch(message.text ?? "", /went wrong|time limit|could not get/);
  }
}

/** Has the model make these calls in one step, and returns their results. */
async function step(who, calls) {
  const marker = `deed ${++deeds};`;
  let results;
  who.skye.model.on(marker, together(...calls), (request) => ((results = request.results), say("finished")));
  await who.send(marker);
  await awaitText(who, /^finished$/);
  return results;
}

const filesOf = (who) => who.received().flatMap(({ file }) => file ?? []);

function sending(chats, count) {
  return async ({ skye, noise }) => {
    const files = numbered(count, (n) => [`${n}.bin`, noise]);
    const people = times(chats, () => skye.person());
    for (const who of people) await plant(who, files);
    return () =>
      all(chats, async (index) => {
        await step(people[index], [say("", { files: Object.keys(files), final: false })]);
        assert.deepEqual(
          filesOf(people[index]).map(({ size }) => size),
          Array(count).fill(noise.length),
        );
      });
  };
}

function exporting(prepare) {
  return async (world) => {
    const who = world.skye.person();
    await prepare(who, world);
    return async () => {
      await who.send("/export");
      await awaitText(who, /all that I hold/);
      assert.ok(filesOf(who).length > 0);
    };
  };
}

const manyFiles = (who) =>
  plant(
    who,
    numbered(49_000, (n) => [`d${n % 50}/note-${n}.txt`, `note ${n}`]),
  );

function connection(path, tool, expected) {
  return async ({ skye, mcp }) => {
    const who = skye.person();
    await who.send(`/connections add big ${mcp.url}/${path}`);
    await who.everything();
    return async () => {
      for (const result of await step(
        who,
        times(12, (n) => call(`big__${tool}`, { n })),
      ))
        assert.match(result, expected);
    };
  };
}

export const HOGS = {
  "a message with ten files of 49 MB": sending(1, 10),
  "ten chats that each get 49 MB": sending(10, 1),

  async "twenty chats that upload five files of 19 MB"({ skye, noise }) {
    const contents = [logOf(19 * MB), noise.subarray(0, 19 * MB)];
    return () =>
      all(20, async (chat) => {
        const who = skye.person();
        for (let n = 0; n < 5; n++) {
          const document = { ...skye.telegram.addFile(contents[n === 0 ? 0 : 1]), file_name: `${n}.dat` };
          await who.send({ document, media_group_id: `album${chat}` });
        }
        const saved = new Set();
        while (saved.size < 5)
          for (const name of (await awaitText(who, /./)).text.match(/Saved as \S+/g) ?? []) saved.add(name);
      });
  },

  async "32 pages of a 49 MB log in one step"({ skye }) {
    const who = skye.person();
    await plant(who, { "big.log": logOf(49 * MB) });
    const pages = times(32, (n) => call("read_file", { path: "big.log", offset: n * 16_000 }));
    return async () => (await step(who, pages)).forEach((result) => assert.match(result, /handled/));
  },

  async "ten chats that read 32 pages in each of 28 steps"({ skye }) {
    const people = times(10, () => skye.person());
    for (const who of people) await plant(who, { "some.log": logOf(MB) });
    const page = (offset) => call("read_file", { path: "some.log", offset });
    // No model reads a full context and writes 32 calls in less than a second.
    const pages = (request) => ({
      ...together(...times(32, (n) => page(n * 16_000 + request.step))),
      wait: 1000,
    });
    skye.model.on("read on", ...Array(28).fill(pages), say("finished"));
    return () =>
      all(10, async (n) => {
        await people[n].send("read on");
        await awaitText(people[n], /^finished$/);
        await people[n].send("and after that");
        await awaitText(people[n], /and after that/);
      });
  },

  "twelve connection results of 30 MB, as text": connection("events", "text", /whole result: \[Saved/),
  "twelve as rows": connection("json", "rows", /whole result: \[Saved/),
  "twelve as files": connection("json", "files", /Saved as/),

  "an export of 250 files of 170 kB": exporting((who, { noise }) =>
    plant(
      who,
      numbered(250, (n) => [`${n}.dat`, noise.subarray(n, n + 170_000)]),
    ),
  ),
  "an export of 400 MB": exporting((who, { noise }) =>
    plant(
      who,
      numbered(8, (n) => [`${n}.dat`, noise]),
    ),
  ),
  "an export of 49,000 files": exporting(manyFiles),
  "an export of 100,000 messages": exporting(async (who, { skye }) => {
    await who.ask("hello");
    await skye.sql(
      `insert into messages (scope_id, topic, job_id, item, replayed, said)
      select id, 0, 0, json_build_object('role', 'user', 'text', said), false, said
      from scopes, generate_series(1, 100000) n, concat(n, repeat(' a line of talk', 20)) said where chat_id = $1`,
      [who.id],
    );
  }),

  async "thirty pages of the list of 49,000 files"({ skye }) {
    const who = skye.person();
    await manyFiles(who);
    const pages = times(30, (n) => call("read_file", { path: ".", offset: n * 16_000 }));
    return async () => (await step(who, pages)).forEach((result) => assert.match(result, /note-/));
  },

  async "five chats that search twenty connections of 1,000 tools"({ skye, catalogue }) {
    const people = times(5, () => skye.person());
    await all(5, async (chat) => {
      for (let n = 0; n < 20; n++) await people[chat].ask(`/connections add app${n} ${catalogue.url}/mcp`);
    });
    const search = [call("search_tools", { query: "invoices" })];
    return () => all(5, async (n) => assert.match((await step(people[n], search))[0], /app\d+__/));
  },

  async "ten /workspace over 49,000 files"({ skye }) {
    const who = skye.person();
    await manyFiles(who);
    return async () => {
      await all(10, () => who.send("/workspace"));
      for (let n = 0; n < 10; n++) await awaitText(who, /Files: 49001/);
    };
  },

  async "four chats that fetch twenty pages each"({ skye, site }) {
    const fetches = times(20, (n) => call("web_fetch", { url: `${site.url}/page?${n}` }));
    return () =>
      all(4, async () =>
        (await step(skye.person(), fetches)).forEach((result) => assert.match(result, /harbour/)),
      );
  },

  async "twenty downloads of 20 MB in one step"({ skye, site }) {
    const saves = times(20, (n) => call("web_fetch", { url: `${site.url}/file`, save_as: `${n}.bin` }));
    return async () => (await step(skye.person(), saves)).forEach((result) => assert.match(result, /^Saved/));
  },

  async "six chats that show the model ten pictures"({ skye }) {
    const raw = { width: 1568, height: 1568, channels: 3 };
    const picture = await sharp(randomBytes(1568 * 1568 * 3), { raw })
      .png()
      .toBuffer();
    const people = times(6, () => skye.person());
    for (const who of people)
      await plant(
        who,
        numbered(10, (n) => [`${n}.png`, picture]),
      );
    const reads = times(10, (n) => call("read_file", { path: `${n}.png` }));
    return () =>
      all(6, async (n) =>
        (await step(people[n], reads)).forEach((result) => assert.match(result, /picture follows/)),
      );
  },

  async "an answer of 200,000 characters"({ skye }) {
    const who = skye.person();
    const text = "- **bold** and [a link](https://example.com) and `code`\n".repeat(3500);
    return () => step(who, [say(text, { final: false })]);
  },

  async "700 /help in a group"({ skye }) {
    const [ann, group] = [skye.person(), skye.group()];
    return async () => {
      for (let n = 0; n < 700; n++) await ann.in(group).send("/help");
      await ann.in(group).send("/ask anyone there");
      await awaitText(ann.in(group), /anyone there/);
    };
  },

  async "commands that wait for Telegram"({ skye }) {
    const groups = times(20, () => skye.group());
    return () =>
      all(20, async (n) => {
        const member = skye.person().in(groups[n]);
        for (let round = 0; round < 5; round++) await member.send("/reset");
        await awaitText(member, /admins/);
      });
  },

  async "a flood of 1 MB events"({ skye }) {
    const who = skye.person();
    const hook = await createHook(who, { task: "{{n}}", verbatim: true });
    const filler = "x".repeat(MB);
    return async () => {
      const statuses = await all(100, async (n) => (await hook.post({ n, filler })).status);
      assert.deepEqual(new Set(statuses), new Set([202]));
      const shown = new Set();
      while (shown.size < 100) for (const n of (await awaitText(who, /./)).text.split("\n\n")) shown.add(n);
    };
  },
};
