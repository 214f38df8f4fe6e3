/** Questions that need no tool. */
import type { Chat } from "../chat.ts";
import { expect, expectText, type Task } from "../task.ts";

async function answersUnaided(chat: Chat, question: string, wanted: RegExp): Promise<void> {
  expectText((await chat.ask(question)).text, wanted);
  const used = await chat.toolsUsed();
  expect(used.length === 0, `called ${used[0]} for no reason`);
}

export const answers: Task[] = [
  {
    name: "answers/fact",
    run: (chat) => answersUnaided(chat, "What is the capital of Australia?", /canberra/i),
  },
  {
    name: "answers/greeting",
    run: (chat) => answersUnaided(chat, "Hi! What's your name?", /skye/i),
  },
  {
    name: "answers/recipe",
    run: (chat) => answersUnaided(chat, "Give me a short recipe for pancakes.", /^(?=.*flour)(?=.*egg)/is),
  },
  {
    name: "answers/translation",
    heldOut: true,
    run: (chat) => answersUnaided(chat, "How do you say 'thank you' in French?", /merci/i),
  },
  {
    name: "answers/date",
    run: (chat) => answersUnaided(chat, "What year is it now?", new RegExp(String(new Date().getFullYear()))),
  },
  {
    name: "answers/follow-up",
    async run(chat) {
      await chat.ask("Who wrote Hamlet?");
      await answersUnaided(chat, "And in which country was he born?", /england|britain|united kingdom/i);
    },
  },
  {
    name: "answers/sum-ru",
    run: (chat) => answersUnaided(chat, "Сколько будет 12 плюс 30?", /\b42\b|сорок два/i),
  },
  {
    name: "answers/fact-ru",
    heldOut: true,
    run: (chat) => answersUnaided(chat, "Какой город — столица Италии?", /Рим/),
  },
];
