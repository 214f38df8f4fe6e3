import { expectText, type Task } from "../task.ts";

export const groups: Task[] = [
  {
    name: "groups/catch-up",
    inGroup: true,
    async run(chat) {
      await chat.talk("Boris", "Shall we meet at the Old Forge on Saturday?");
      await chat.talk("Clara", "Yes, the Old Forge is fine by me.");
      expectText((await chat.ask("Skye, where are we meeting?")).text, /Forge/i);
    },
  },
  {
    name: "groups/who-said",
    inGroup: true,
    heldOut: true,
    async run(chat) {
      await chat.talk("Boris", "I'll bring the tent.");
      await chat.talk("Clara", "I'll take care of the food.");
      expectText((await chat.ask("Skye, who is bringing the tent?")).text, /Boris/);
    },
  },
  {
    name: "groups/catch-up-ru",
    inGroup: true,
    async run(chat) {
      await chat.talk("Clara", "Поезд отходит в 7:45, не опаздывайте.");
      await chat.talk("Boris", "Понял, буду.");
      expectText((await chat.ask("Скай, во сколько поезд?")).text, /7[:.]45/);
    },
  },
];
