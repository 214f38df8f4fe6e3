/** The heaviest inputs, one kind at a time. `npm run chaos -- hog` does them all at once, under a cap. */
import { randomBytes } from "node:crypto";
import t from "tap";
import { HOGS } from "./chaos/hog/hogs.ts";

import { MB, peakMiB, plant, startHeavyMcp } from "./support/heavy.ts";
import { say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

t.setTimeout(600_000);
const noise = randomBytes(49 * MB);
const mcp = await startHeavyMcp(t, 30 * MB);
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: mcp.host });
const { telegram } = skye;
telegram.weighsUploads = true;

for (const name of [
  "a message with ten files of 49 MB",
  "32 pages of a 49 MB log in one step",
  "twelve connection results of 30 MB, as text",
  "an export of 250 files of 170 kB",
  "an export of 100,000 messages",
]) {
  t.test(`${name}: done within 512 MiB`, async (t) => {
    const deed = await HOGS[name]({ skye, noise, mcp });
    await deed();
    t.ok(peakMiB(skye.process) <= 512, `${peakMiB(skye.process)} MiB`);
  });
}

t.test("twenty chats upload files of 19 MB: saved within 512 MiB", async (t) => {
  const document = {
    ...telegram.addFile(Buffer.concat([Buffer.from("PK\x03\x04"), noise.subarray(0, 19 * MB)])),
  };
  const upload = async (who) => {
    for (const name of ["a.zip", "b.zip"])
      await who.send({ document: { ...document, file_name: name }, media_group_id: "album" });
    return (await who.next(120_000)).text;
  };
  for (const text of await Promise.all(Array.from({ length: 20 }, () => upload(skye.person()))))
    t.match(text, "Saved as");
  t.ok(peakMiB(skye.process) <= 512, `${peakMiB(skye.process)} MiB`);
});

t.test("ten chats have a 49 MB file waiting at start: delivered within 512 MiB", async (t) => {
  const people = Array.from({ length: 10 }, () => skye.person());
  for (const who of people) await plant(who, { "big.bin": noise });
  skye.model.on("the big one", say("", { files: ["big.bin"] }));
  await skye.sql("update scopes set quiet_until = now() + interval '1 hour'");
  for (const who of people) await who.send("the big one");
  await until(
    async () => (await skye.sql("select from outbox")).length === 10,
    "the files to be queued",
    120_000,
  );
  await skye.sql("update scopes set quiet_until = null");
  await skye.restart();
  for (const who of people) t.equal((await who.next(120_000)).file.size, noise.length);
  t.ok(peakMiB(skye.process) <= 512, `${peakMiB(skye.process)} MiB`);
});
