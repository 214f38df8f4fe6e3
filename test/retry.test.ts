import t from "tap";
import { failure, never } from "./support/model.ts";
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

t.test("/retry answers every message and album that was refused", async (t) => {
  const ann = skye.person();
  const part = (name) => ann.document(`${name}.txt`, `inside ${name}`, { media_group_id: "1" });
  await spend();
  await refused(t, ann, "first");
  await refused(t, ann, part("a"), part("b"));
  await refused(t, ann, "last");
  await renew();
  const { text } = await ann.ask("/retry");
  t.match(text, /^echo: first[^]*inside a[^]*inside b[^]*last$/);
  t.equal((await ann.ask("/retry")).text, text, "a second /retry asks the same again");
});

t.test("a refused question waits for /retry while its sender talks on", async (t) => {
  const ann = skye.person();
  await spend();
  await refused(t, ann, paste("kept"), "its end");
  await renew();
  await ann.ask("hi");
  await ann.send("/retry");
  t.match((await ann.everything()).join(""), /^echo: kept[^]*its end$/);
});

t.test("/retry names a rejected message that it leaves out, once, and is not blocked by it", async (t) => {
  for (const [language, wording] of [
    ["en", "leaves them out"],
    ["ru", "не вошли"],
  ]) {
    const ann = skye.person({ language });
    model.intercept = () => failure(400);
    for (const text of ["poison", "second"]) t.match((await ann.ask(text)).text, "/retry");
    model.intercept = ({ raw }) => raw.includes("poison") && failure(400);
    await ann.send("/retry");
    t.match(await ann.everything(), [new RegExp(`${wording}.*\\n• poison$`), "echo: second"]);
    await ann.send("/retry");
    t.same(await ann.everything(), ["echo: second"]);
  }
  model.intercept = undefined;
});

t.test("a message that was retried in vain is named later, and one that was answered is not", async (t) => {
  const ann = skye.person();
  model.intercept = () => failure(400);
  await ann.ask("mended");
  model.intercept = ({ raw }) => raw.includes("poison") && failure(400);
  for (const text of ["/retry", "poison", "/retry", "hi"]) await ann.ask(text);
  await ann.send("/retry");
  t.match(await ann.everything(), [/:\n• poison$/, "echo: hi"]);
  model.intercept = undefined;
});

t.test("/retry answers both a refused question and one that the model failed on", async (t) => {
  const ann = skye.person();
  await spend();
  await refused(t, ann, "over quota");
  await renew();
  model.intercept = () => failure(400);
  await ann.ask("rejected");
  model.intercept = undefined;
  await ann.send("/retry");
  t.same(await ann.everything(), ["echo: rejected", "echo: over quota"]);
});

t.test("/retry names an unread message that the talk has left behind", async (t) => {
  const ann = skye.person();
  await skye.sql("alter table jobs alter attempts set default 5");
  await ann.ask("never read");
  await skye.sql("alter table jobs alter attempts set default 0");
  await ann.ask("hi");
  await ann.send("/retry");
  t.match(await ann.everything(), [/• never read$/, "echo: hi"]);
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
