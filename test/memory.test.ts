import t from "tap";
import { call, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const skye = await startSkye(t);
const { model } = skye;

async function factsFor(who, question) {
  await who.ask(question);
  return /<context>[^]*/.exec(model.requests.at(-1).body.messages.at(-1).content)[0];
}

t.test("a fact stays in its scope, and survives /reset", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  model.on("my cat", together(call("remember", { fact: "Her cat is Miso" }), say("Noted")));
  await ann.ask("my cat");
  t.equal(model.about("my cat").length, 1, "saving and answering take one request");
  await ann.ask("/reset");
  t.match(await factsFor(ann, "pets?"), "Miso");
  for (const other of [bob, ann.in(skye.group())]) {
    await other.ask("skye, pets?");
    t.notMatch(model.requests.at(-1).raw, "Miso");
    t.equal(await use(other, "recall", { query: "cat" }), "No fact matches.");
    t.match(await use(other, "forget", { id: 1 }), "no fact 1");
  }
});

t.test("facts are not repeated, and can be corrected, forgotten and deleted", async (t) => {
  const ann = skye.person();
  const saved = await use(ann, "remember", { fact: "Lives in Oslo" });
  t.equal(await use(ann, "remember", { fact: " lives  in oslo." }), saved);
  const [id] = /\d+/.exec(
    await use(ann, "remember", { fact: "Lives in Rome", replaces: /\d+/.exec(saved)[0] }),
  );
  await use(ann, "remember", { fact: "Likes <b>tea</b>" });
  t.match(await factsFor(ann, "me?"), /facts:\n\[\d+\] Lives in Rome\n\[\d+\] Likes <b>tea<\/b>\n</);
  await use(ann, "forget", { id: Number(id) });
  t.notMatch(await factsFor(ann, "me?"), "Rome");
  const list = await ann.ask("/memory");
  t.match(list.text, "1. Likes <b>tea</b>");
  t.match((await ann.press(list, "Delete 1")).text, "Nothing yet");
});

t.test("an id that the model only filled in costs neither the new fact nor an old one", async (t) => {
  const ann = skye.person();
  const [id] = /\d+/.exec(
    await use(ann, "remember", { fact: "You are allergic to peanuts", replaces: 9999 }),
  );
  t.match(await use(ann, "remember", { fact: "You are a nurse", replaces: id }), `[${id}] is kept`);
  t.match(await factsFor(ann, "me?"), /allergic to peanuts\n.*a nurse/);
});

t.test("among 5,000 facts the right one is supplied, inflected or misspelt", async (t) => {
  const ann = skye.person();
  const cases = [
    ["Sister is allergic to peanuts", "what allergies do my sisters have?"],
    ["Runs marathons every autumn", "tell me about my running"],
    ["The dentist's appointment is in Malmö", "where is my dentsit apointment?"],
    ["У меня две кошки: Муся и Дуся", "Как зовут моих кошек?"],
    ["Дочь учится в музыкальной школе", "Что ты знаешь о школах моей дочери?"],
    ["Любимый напиток — зелёный чай", "какие напитки я люблю?"],
    ["Паспорт лежит в синей папке", "где мой пасспорт?"],
  ];
  for (const [fact] of cases) await use(ann, "remember", { fact });
  await skye.sql(
    `insert into facts (scope_id, fact) select id,
      (array['Colleague', 'Neighbour', 'Сосед', 'Коллега'])[n % 4 + 1] || ' ' || substr(md5(n::text), 1, 6) || ' ' ||
      (array['knows about my plans', 'tells stories', 'любит кофе', 'знает моих друзей', 'has a sister'])[n % 5 + 1]
    from scopes, generate_series(1, 5000) n where chat_id = $1`,
    [ann.id],
  );
  for (const [fact, question] of cases) {
    const context = await factsFor(ann, question);
    t.match(context, fact, question);
    t.ok(context.length < 2000);
  }
  t.match(await use(ann, "recall", { query: "кошек" }), "Муся");
  t.match((await ann.press(await ann.ask("/memory"), "›")).text, /\(5007\)\n\n9\. /);
});

t.test("search_history reaches before a reset, in this scope only", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  await ann.ask(`${"filler ".repeat(300)}we booked the lighthouse for June ${"filler ".repeat(200)}`);
  await ann.ask("Мы купили велосипеды");
  await ann.ask("/reset");
  t.match(await use(ann, "search_history", { query: "booking lighthouses" }), "said to you: filler");
  t.match(await use(ann, "search_history", { query: "велосипед" }), "Мы купили велосипеды");
  t.match(await use(ann, "search_history", { query: "веласипеды" }), "Мы купили велосипеды");
  t.equal(await use(ann, "search_history", { query: "a\\b' & (zq:* http://x.y/it's" }), "Nothing matches.");
  t.equal(await use(bob, "search_history", { query: "lighthouse" }), "Nothing matches.");
});

t.test("with memory off, facts and their tools are gone", async (t) => {
  const ann = skye.person();
  await use(ann, "remember", { fact: "Plays the oboe" });
  await ann.press(await ann.ask("/settings"), "Memory");
  t.notMatch(await factsFor(ann, "music?"), "oboe");
  t.notOk(model.requests.at(-1).tools.includes("remember"));
});
