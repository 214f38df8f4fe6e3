import t from "tap";
import { failure, never, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { until } from "./support/util.ts";

const skye = await startSkye(t, {
  SKYE_ACCESS: "",
  SKYE_OWNER_IDS: "",
  SKYE_DAILY_TOKENS: "1000",
  SKYE_TOTAL_DAILY_TOKENS: "9000",
});
const { model, owner } = skye;

async function allowed() {
  const person = skye.person();
  await owner.ask(`/admin allow ${person.id}`);
  return person;
}

t.test("the claim link makes one owner, once", async (t) => {
  const [link] = await until(() => /https:\/\/t\.me\/skye_test_bot\?start=\S+\n/.exec(skye.process.output));
  t.match((await owner.follow(link)).text, "my owner");
  t.match((await skye.person().follow(link)).text, "private assistant");
  t.match((await owner.next()).text, "asks for access");
  t.equal((await owner.ask("hi")).text, "echo: hi");
});

t.test("a stranger gets one reply and no model call, until allowed", async (t) => {
  const ann = skye.person({ name: "Ann <b>" });
  t.match((await ann.ask("let me in")).text, "private assistant");
  await ann.send("let me in, please");
  await ann.send("/admin");
  const request = await owner.next();
  await skye.settled();
  t.same([ann.unread(), owner.unread(), model.about("let me in")], [[], [], []]);
  t.match(request.text, `Ann <b> (${ann.id})`);
  await owner.ask("who is this?", owner.replyTo(request));
  t.notMatch(model.about("who is this?")[0].raw, String(ann.id));
  await owner.press(request, "Allow");
  t.match((await ann.next()).text, "You are in");
  t.equal((await ann.ask("thanks")).text, "echo: thanks");
  t.match((await ann.ask("/admin")).text, "Only Skye's owners");
  t.match((await owner.press(await owner.ask("/admin"), "Allowed")).text, "Ann <b>");
  await owner.ask(`/admin remove ${ann.id}`);
  t.match((await ann.ask("again")).text, "private assistant");
  await owner.next();
});

t.test("an invite lets one person in, and is hidden from the model", async (t) => {
  const invite = await owner.press(await owner.ask("/admin"), "Invite");
  await owner.ask("what is this", owner.replyTo(invite));
  t.notMatch(model.about("what is this")[0].raw, /skye0[0-9a-f]/);
  t.match((await skye.person().follow(invite.text)).text, "You are in");
  t.match((await skye.person().follow(invite.text)).text, "private assistant");
  await owner.next();
});

t.test("an owner's group is allowed for its members, there only; a ban beats it", async (t) => {
  const [group, bob] = [skye.group(), skye.person()];
  await owner.in(group).setBot("member");
  await owner.in(group).next();
  t.match((await bob.in(group).ask("skye, hi")).text, "echo");
  t.match((await bob.ask("in private")).text, "private assistant");

  model.on("banned soon", { wait: never });
  await bob.in(group).send("skye, banned soon");
  const running = await until(() => model.about("banned soon")[0]);
  await owner.press(await owner.next(), "Ban");
  await until(() => running.aborted);
  await bob.in(group).send("skye, still here?");
  await bob.in(group).send("banned chatter");
  await skye.settled();
  t.same([bob.in(group).unread(), await skye.sql("select from talk")], [[], []]);
  t.match((await owner.ask(`/admin ban ${owner.id}`)).text, "That is an owner");
});

t.test("a stranger's group stores nothing", async (t) => {
  const bob = skye.person().in(skye.group());
  await bob.setBot("member");
  t.match((await bob.next()).text, "private assistant");
  const request = await owner.next();
  t.match(request.text, "The group");
  await bob.send("secret plans");
  await bob.send("skye, secret plans");
  await skye.settled();
  t.same([bob.unread(), await skye.sql("select from talk"), model.about("secret plans")], [[], [], []]);
  await owner.press(request, "Allow");
  t.match((await bob.next()).text, "Mention me");
});

t.test("owners see failures without content, retry them, and hear of a bad key once", async (t) => {
  const ann = await allowed();
  model.on("private question", failure(401, "Incorrect API key"));
  await ann.ask("private question");
  await ann.ask("private question, again");
  t.match((await owner.next()).text, "refuses my API key");
  const list = await owner.press(await owner.ask("/admin"), "Failures");
  t.match(list.text, `Turn, ${ann.id}`);
  t.notMatch(list.text, "private question");
  model.on("private question", say("At last."));
  await owner.press(list, "Retry 1");
  t.equal((await ann.next()).text, "At last.");

  skye.telegram.chats.get(ann.id).gone = "bot was blocked by the user";
  await ann.send("undeliverable");
  await skye.settled();
  delete skye.telegram.chats.get(ann.id).gone;
  const again = await owner.press(await owner.ask("/admin"), "Failures");
  t.match(again.text, /1\. Delivery.*blocked/);
  await owner.press(again, "Retry 1");
  t.equal((await ann.next()).text, "echo: undeliverable");
});

t.test("quotas stop a chat, then everyone but owners, and say when they return", async (t) => {
  const [ann, bob] = [await allowed(), await allowed()];
  const costing = (tokens) => ({
    ...say("Paid."),
    usage: { prompt_tokens: tokens - 1, completion_tokens: 1 },
  });
  model.on("costly", costing(1200));
  await ann.ask("costly");
  t.match((await ann.ask("one more")).text, /This chat's allowance.*returns on \d+ \w+ \d{4}, 00:00 UTC/);
  t.same(model.about("one more"), []);
  t.match((await ann.ask("/usage")).text, "Today: 1,200 of 1,000");
  model.on("costly", costing(9000));
  await owner.ask("costly");
  t.match((await bob.ask("first of the day")).text, "Everyone's shared allowance");
  t.equal((await owner.ask("costly")).text, "Paid.");
  await skye.sql("truncate usage, usage_totals");
  t.equal((await ann.ask("/retry")).text, "echo: one more", "/retry takes the message that was refused");
});
