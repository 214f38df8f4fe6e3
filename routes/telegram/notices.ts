import type { Notice, Notices } from "../../db/notices.ts";
import type { Screen } from "../../db/outbox.ts";
import { approvalScreen } from "./commands/connections/approval-screen.ts";
import { catalogue, formatTime, type Locale } from "./wording.ts";

type Wording = { [Key in keyof Notices]: (values: Notices[Key], locale: Locale) => string | Screen };

const words = catalogue<Wording>({
  en: {
    failed: () => "Something went wrong on my side, and I could not finish this. Please try again.",
    modelFailed: () => "I could not get an answer from the model just now. Try /retry in a moment.",
    stepLimit: () => "I reached my limit of steps for one request. Say “continue” and I will carry on.",
    timeLimit: () => "I reached my time limit for one request. Say “continue” and I will carry on.",
    notRead: () => "I ran out of time before I had read all that you sent. /retry tries again.",
    stuck: () =>
      "I kept repeating the same step and got no further, so I stopped. Try asking in another way.",
    cutOff: () => "My answer was cut off before its end. Say “continue” for the rest.",
    nothingToRetry: () => "There is no message to answer again in this conversation.",
    fileNotSent: ({ name }) => `Telegram would not take the file ${name}.`,
    quota: ({ shared, returnsAt }, locale) =>
      `${shared ? "Everyone's shared" : "This chat's"} allowance for today is used up. It returns on ${formatTime(returnsAt, locale)}.`,
    personalQuota: ({ whose, returnsAt }, locale) =>
      ({
        asker: "Your own allowance for today is used up; it counts what you ask in every chat.",
        creator: "Its creator's allowance for today is used up.",
        unnamed:
          "Today's allowance for those who write anonymously or as a channel is used up. Try under your own name.",
      })[whose] + ` The allowance returns on ${formatTime(returnsAt, locale)}.`,
    approval: approvalScreen,
    alert: ({ kind }) =>
      ({
        modelKey: "The model endpoint refuses my API key.",
        modelQuota: "The quota or credit at the model provider has run out.",
        modelContext:
          "The model's context is too small: its endpoint cut a request short, or had no room for my tools. I now send less. Raise the context size on the model's server (for Ollama, OLLAMA_CONTEXT_LENGTH).",
        engine: "The Docker engine is not answering, so I cannot run code.",
      })[kind] + " Run `skye doctor` on the server for details.",
  },
  ru: {
    failed: () => "У меня что-то пошло не так, и я не смогла закончить. Попробуйте ещё раз.",
    modelFailed: () => "Сейчас не удалось получить ответ от модели. Попробуйте /retry чуть позже.",
    stepLimit: () => "Я дошла до предела шагов на один запрос. Напишите «продолжай», и я продолжу.",
    timeLimit: () => "Время на один запрос вышло. Напишите «продолжай», и я продолжу.",
    notRead: () => "Время вышло, а я не успела прочитать всё, что вы прислали. Попробовать снова: /retry.",
    stuck: () => "Я повторяла один и тот же шаг без толку и остановилась. Попробуйте спросить иначе.",
    cutOff: () => "Мой ответ оборвался. Напишите «продолжай», и я допишу остальное.",
    nothingToRetry: () => "В этом разговоре нет сообщения, на которое можно ответить заново.",
    fileNotSent: ({ name }) => `Telegram не принял файл ${name}.`,
    quota: ({ shared, returnsAt }, locale) =>
      `${shared ? "Общий лимит" : "Лимит этого чата"} на сегодня исчерпан. Он обновится ${formatTime(returnsAt, locale)}.`,
    personalQuota: ({ whose, returnsAt }, locale) =>
      ({
        asker: "Ваш личный лимит на сегодня исчерпан: он общий для всех чатов, где вы спрашиваете.",
        creator: "Лимит её автора на сегодня исчерпан.",
        unnamed:
          "Лимит для тех, кто пишет анонимно или от имени канала, на сегодня исчерпан. Попробуйте от своего имени.",
      })[whose] + ` Лимит обновится ${formatTime(returnsAt, locale)}.`,
    approval: approvalScreen,
    alert: ({ kind }) =>
      ({
        modelKey: "Сервер модели отклоняет мой API-ключ.",
        modelQuota: "У провайдера модели закончились квота или средства.",
        modelContext:
          "Контекст модели слишком мал: сервер обрезал запрос или не вместил мои инструменты. Теперь я отправляю меньше. Увеличьте контекст на сервере модели (в Ollama это OLLAMA_CONTEXT_LENGTH).",
        engine: "Docker не отвечает, поэтому я не могу запускать код.",
      })[kind] + " Подробности покажет `skye doctor` на сервере.",
  },
});

export function wordNotice({ key, values }: Notice, locale: Locale): Screen {
  const worded = words[locale.language][key](values as never, locale);
  return typeof worded === "string" ? { text: worded } : worded;
}
