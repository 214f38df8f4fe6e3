import { expectText, type Task } from "../task.ts";

export const groups: Task[] = [
  {
    name: "groups/catch-up",
    inGroup: true,
    async run(chat) {
      await chat.post("Shall we meet at the Old Forge on Saturday?", { from: "Boris" });
      await chat.post("Yes, the Old Forge is fine by me.", { from: "Clara" });
      expectText((await chat.ask("Skye, where are we meeting?")).text, /Forge/i);
    },
  },
  {
    name: "groups/who-said",
    inGroup: true,
    heldOut: true,
    async run(chat) {
      await chat.post("I'll bring the tent.", { from: "Boris" });
      await chat.post("I'll take care of the food.", { from: "Clara" });
      expectText((await chat.ask("Skye, who is bringing the tent?")).text, /Boris/);
    },
  },
  {
    name: "groups/catch-up-ru",
    inGroup: true,
    async run(chat) {
      await chat.post("Поезд отходит в 7:45, не опаздывайте.", { from: "Clara" });
      await chat.post("Понял, буду.", { from: "Boris" });
      expectText((await chat.ask("Скай, во сколько поезд?")).text, /7[:.]45/);
    },
  },
];
