import { dropQuestion } from "../../../db/dialogues.ts";
import type { Command } from "../command.ts";
import { catalogue, common } from "../wording.ts";

const words = catalogue({
  en: {
    hello:
      "Hello, I am Skye. Write to me, or send a photo, a voice note or a file. /help shows what else I can do.",
  },
  ru: { hello: "Привет, я Скай. Напишите мне или пришлите фото, голосовое или файл. Остальное — в /help." },
});

export const start: Command = {
  name: "start",
  about: { en: "Say hello", ru: "Поздороваться" },
  run: ({ language }) => ({ text: words[language].hello }),
  actions: {
    cancel: {
      async run({ tx, scope, senderId, language }) {
        const { cancelled, staleButton } = common[language];
        return (await dropQuestion(tx, scope.id, senderId)) ? { text: cancelled } : { toast: staleButton };
      },
    },
  },
};
