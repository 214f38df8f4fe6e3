import t from "tap";
import { never } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";

const skye = await startSkye(t, { SKYE_TOTAL_DAILY_TOKENS: "1000000" });
const { model, owner } = skye;

const spend = () =>
  skye.sql("insert into usage_totals values ((now() at time zone 'utc')::date, 99, 1000000)");
const renew = () => skye.sql("truncate usage_totals");
const paste = (start) => start.padEnd(4096, " filler");

async function refused(t, who, ...messages) {
  for (const message of messages) await who.send(message);
  for (const text of await who.everything()) t.match(text, "allowance");
}

t.test("/retry answers both parts of a refused paste, also after a refused /retry", async (t) => {
  const ann = skye.person();
  await spend();
  await refused(t, ann, paste("part one"), "part two");
  await refused(t, ann, "/retry");
  await renew();
  await ann.send("/retry");
  t.match((await ann.everything()).join(""), /^echo: part one[^]*part two$/);
  t.equal(model.about("part one").length, 1);
});

t.test("/retry answers every message and album that was refused since the last answer", async (t) => {
  const ann = skye.person();
  const part = (name) => ann.document(`${name}.txt`, `inside ${name}`, { media_group_id: "1" });
  await spend();
  await refused(t, ann, "given up on");
  await renew();
  await ann.ask("answered");
  await spend();
  await refused(t, ann, "first");
  await refused(t, ann, part("a"), part("b"));
  await refused(t, ann, "last");
  await renew();
  const { text } = await ann.ask("/retry");
  t.match(text, /^echo: first[^]*inside a[^]*inside b[^]*last$/);
  t.equal((await ann.ask("/retry")).text, text, "a second /retry asks the same again");
});

t.test("in a group, a refused message waits for its sender's /retry while others talk", async (t) => {
  const group = skye.group();
  const [ann, bob] = [skye.person().in(group), skye.person({ name: "Bob" }).in(group)];
  await spend();
  await refused(t, ann, "skye, mine");
  await renew();
  await bob.ask("skye, his");
  t.match((await bob.ask("/retry")).text, "Bob: skye, his");
  t.match((await ann.ask("/retry")).text, "Ann: skye, mine");
});

t.test("/retry brings back the part that Skye gave up on", async (t) => {
  const ann = skye.person();
  await skye.sql("alter table jobs alter attempts set default 5");
  await ann.send(paste("lost start"));
  await skye.sql("alter table jobs alter attempts set default 0");
  await ann.send("its end");
  t.match((await ann.everything())[0], "went wrong");
  await ann.send("/retry");
  t.match((await ann.everything())[0], "echo: lost start");
});

t.test("an owner's retry keeps all parts of a question that ran out of time unread", async (t) => {
  await skye.restart("SIGTERM", { SKYE_TURN_SECONDS: "1" });
  const ann = skye.person();
  skye.telegram.intercept = (method) => (method === "getFile" ? never : undefined);
  for (const name of ["c", "d"])
    await ann.send(ann.document(`${name}.txt`, `inside ${name}`, { media_group_id: "2" }));
  t.match(await ann.everything(), ["/retry"]);
  skye.telegram.intercept = undefined;
  await skye.restart();
  const failures = await owner.press(await owner.ask("/admin"), "Failures");
  t.equal(failures.text.match(new RegExp(ann.id, "g")).length, 1);
  await owner.press(failures, "Retry 1");
  t.match((await ann.next()).text, /inside c[^]*inside d/);
});
