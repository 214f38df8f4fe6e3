import * as fc from "fast-check";
import t from "tap";
import { damage, damaged, json, sample, text } from "./support/fuzz.ts";
import { say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { BOT } from "./support/telegram.ts";
import { until } from "./support/util.ts";

const skye = await startSkye(t);
const { telegram, model } = skye;
model.fallback = say("Heard");

/** Each kind of message, with `words` wherever a person can write. */
const CONTENTS = [
  (words) => ({ text: `a${words}`, entities: [{ type: "text_link", offset: 0, length: 2, url: words }] }),
  (words) => ({
    text: "a",
    entities: [{ type: "text_mention", offset: 0, length: 1, user: { id: 5, first_name: words } }],
  }),
  (words) => ({
    text: "a",
    quote: { text: words },
    forward_origin: { type: "hidden_user", sender_user_name: words },
  }),
  (words) => ({ text: "a", external_reply: { origin: { type: "channel", chat: { id: -5, title: words } } } }),
  (words) => ({ contact: { first_name: words, phone_number: words } }),
  (words) => ({ venue: { title: words, address: words, location: { latitude: 1, longitude: 2 } } }),
  (words) => ({ poll: { question: words, options: [{ text: words, voter_count: 1 }] } }),
  (words) => ({ checklist: { title: words, tasks: [{ text: words }] } }),
  (words) => ({ dice: { emoji: words, value: 3 } }),
  (words) => ({
    rich_message: { blocks: [{ type: "heading", size: 1, text: words }, { cells: [[{ text: words }]] }] },
  }),
  (words) => ({ text: "a", [`new field ${words}`]: words }),
];
const content = fc.tuple(fc.constantFrom(...CONTENTS), text).map(([make, words]) => make(words));

const repliesTo = (seat) => seat.replyTo({ message_id: 1, text: "Earlier" });

t.test("whatever people write, wherever they can write it, is answered", async (t) => {
  const seats = [];
  for (const [fields, name, inGroup] of await sample(fc.tuple(content, text, fc.boolean()), 120)) {
    const person = skye.person({ name });
    const seat = inGroup ? person.in(skye.group({ title: name })) : person;
    await seat.send(fields, repliesTo(seat));
    seats.push(seat);
  }
  await skye.settled();
  t.same(
    new Set(
      seats.map((seat) =>
        seat
          .received()
          .map((message) => message.text)
          .join(),
      ),
    ),
    new Set(["Heard"]),
  );
});

t.test("a command takes any argument, and its dialogue any answer", async (t) => {
  const names = [
    "start",
    "help",
    "memory",
    "settings",
    "agents",
    "automations",
    "skills",
    "workspace",
    "usage",
  ];
  const seats = [];
  for (const [name, argument] of await sample(fc.tuple(fc.constantFrom(...names), text), 80)) {
    seats.push(skye.person());
    await seats.at(-1).send(`/${name} ${argument}`);
    await seats.at(-1).send(`a${argument}`);
  }
  await skye.settled();
  t.same(
    seats.filter((seat) => seat.received().length < 2).map((seat) => seat.id),
    [],
  );
  t.notMatch(skye.process.output, /update dropped|job failed/);
});

t.test("button data that Skye did not offer in this chat does nothing", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const [menu, others] = await Promise.all([ann.ask("/settings"), bob.ask("/settings")]);
  const offered = menu.buttons.map((key) => key.callback_data);
  const spliced = fc
    .tuple(fc.constantFrom(...offered), fc.nat(40), fc.nat(3), text)
    .map(([data, at, cut, junk]) => data.slice(0, at) + junk + data.slice(at + cut));
  const forged = fc.oneof(spliced, text, fc.constantFrom(...others.buttons.map((key) => key.callback_data)));
  const toasts = new Set();
  for (const data of await sample(
    forged.filter((data) => !offered.includes(data)),
    100,
  ))
    toasts.add(await ann.tap({ ...menu, buttons: [{ text: "Forged", callback_data: data }] }, "Forged"));
  await skye.settled();
  t.match([...toasts], { length: 1, 0: /button/ });
  t.same(ann.unread(), []);
});

t.test("a damaged update is never sent back for another try, and harms nobody else", async (t) => {
  const member = (status) => ({ user: BOT, status });
  const forms = [
    (seat, fields) => ({ message: seat.message(fields, repliesTo(seat)) }),
    (seat, fields) => ({ edited_message: seat.message(fields) }),
    (seat) => ({ message: seat.message("/help") }),
    (seat) => ({ message: seat.message({ migrate_to_chat_id: seat.chat.id - 1e6 }) }),
    (seat) => ({ callback_query: { id: "1", from: seat.from, message: seat.message("a"), data: "a" } }),
    ({ chat }) => ({ stopped_message_generation: { chat, message_thread_id: 1 } }),
    ({ chat, from }) => ({
      my_chat_member: { chat, from, old_chat_member: member("left"), new_chat_member: member("member") },
    }),
  ];
  const refused = [];
  const updates = fc.tuple(fc.constantFrom(...forms), content, damage, fc.boolean());
  for (const [form, fields, changes, inGroup] of await sample(updates, 400)) {
    const seat = inGroup ? skye.person().in(skye.group()) : skye.person();
    const update = damaged(skye.update(form(seat, fields)), changes);
    const { status } = await skye.post(update);
    if (status !== 200 && status !== 400) refused.push({ status, update });
  }
  for (const body of await sample(json, 30)) if ((await skye.post(body)).status !== 400) refused.push(body);
  t.same(refused, []);
  // A job that cannot be read is tried a few times; this spares the test the pauses between them.
  const hurry = "update jobs set run_at = now() where state in ('waiting', 'running') returning id";
  await until(async () => (await skye.sql(hurry)).length === 0);
  await skye.settled();
  t.equal((await skye.person().ask("Still there?")).text, "Heard");
  // Replies to chats and topics that were made up are refused, rightly.
  telegram.violations.length = 0;
});
