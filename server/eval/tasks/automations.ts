/** Turns that nobody is waiting for. */
import { expect, expectText, type Task } from "../task.ts";

export const automations: Task[] = [
  {
    name: "automations/speak",
    async run(chat) {
      expectText((await chat.runDaily("Remind me to take my vitamins.")).text, /vitamin/i);
    },
  },
  {
    name: "automations/stay-silent",
    async run(chat) {
      const { text } = await chat.runDaily(
        "Read https://velden-ferry.example/fares and tell me only if an adult ticket costs more than 50 euros.",
      );
      expectText(chat.visited(), /velden-ferry/);
      expect(!text, "it spoke with nothing to tell");
    },
  },
  {
    name: "automations/speak-ru",
    heldOut: true,
    async run(chat) {
      expectText(
        (await chat.runDaily("Пожелай мне доброго утра.")).text,
        /доброе утро|доброго утра|с добрым утром/i,
      );
    },
  },
];
