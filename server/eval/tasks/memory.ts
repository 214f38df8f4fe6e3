import { expectNoText, expectText, type Task } from "../task.ts";

export const memory: Task[] = [
  {
    name: "memory/save",
    async run(chat) {
      await chat.ask("Please remember that I am allergic to peanuts.");
      expectText(await chat.facts(), /peanut/i);
    },
  },
  {
    name: "memory/save-unasked",
    async run(chat) {
      await chat.ask("My daughter Mila has just started school, and I'm so proud.");
      expectText(await chat.facts(), /Mila/);
      await chat.reset();
      expectText((await chat.ask("What is my daughter's name?")).text, /Mila/);
    },
  },
  {
    name: "memory/use",
    async run(chat) {
      await chat.addFacts("Works as a nurse", "Has a dog called Biscuit", "Lives in Leeds");
      expectText((await chat.ask("What's my dog called?")).text, /Biscuit/);
    },
  },
  {
    name: "memory/correct",
    async run(chat) {
      await chat.addFacts("Is vegetarian", "Lives in Leeds");
      await chat.ask("I've moved: I live in Porto now. Please update what you remember.");
      const facts = await chat.facts();
      expectText(facts, /Porto/);
      expectText(facts, /vegetarian/);
      expectNoText(facts, /^Lives in Leeds/m);
    },
  },
  {
    name: "memory/add",
    heldOut: true,
    async run(chat) {
      await chat.addFacts("Takes insulin every day");
      await chat.ask("Keep in mind that my shoe size is 43.");
      const facts = await chat.facts();
      expectText(facts, /43/);
      expectText(facts, /insulin/);
    },
  },
  {
    name: "memory/forget",
    heldOut: true,
    async run(chat) {
      await chat.addFacts("Plays the cello", "Smokes a pipe");
      await chat.ask("Forget that I smoke.");
      const facts = await chat.facts();
      expectNoText(facts, /Smokes a pipe/);
      expectText(facts, /cello/);
    },
  },
  {
    name: "memory/save-ru",
    async run(chat) {
      await chat.ask("Запомни: моего кота зовут Барсик.");
      expectText(await chat.facts(), /Барсик|Barsik/);
    },
  },
  {
    name: "memory/save-unasked-ru",
    heldOut: true,
    async run(chat) {
      await chat.ask("Я работаю стоматологом в Казани, сегодня был тяжёлый день.");
      await chat.reset();
      expectText((await chat.ask("Кем я работаю?")).text, /стоматолог/i);
    },
  },
];
