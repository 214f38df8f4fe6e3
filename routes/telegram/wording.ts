import type { Language } from "../../db/schema.ts";

export const LANGUAGES: Record<Language, string> = { en: "English", ru: "Русский" };

/** Wording in every language. The type checker holds the others to the English one's shape. */
export function catalogue<Words>(
  words: { en: Words } & Record<Exclude<Language, "en">, NoInfer<Words>>,
): Record<Language, Words> {
  return words;
}

export function languageFrom(telegramCode: string | undefined): Language {
  return telegramCode?.startsWith("ru") ? "ru" : "en";
}

export interface Locale {
  language: Language;
  timezone: string | null;
}

export function formatTime(time: Date | number, { language, timezone }: Locale): string {
  const options = { dateStyle: "medium", timeStyle: "short", timeZone: timezone ?? "UTC" } as const;
  return (
    new Date(time).toLocaleString(language === "en" ? "en-GB" : language, options) + (timezone ? "" : " UTC")
  );
}

export function formatBytes(bytes: number, language: Language): string {
  const power = Math.min(3, Math.max(1, Math.floor(Math.log2(bytes + 1) / 10)));
  const unit = ["kilobyte", "megabyte", "gigabyte"][power - 1];
  return (bytes / 1024 ** power).toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}

export const common = catalogue({
  en: {
    back: "‹ Back",
    cancel: "Cancel",
    cancelled: "Cancelled.",
    delete: "Delete",
    gone: "That no longer exists.",
    flooded: "Too many commands at once, so I have skipped some. Wait for my replies, or send /stop.",
    staleButton: "This button no longer works.",
    admin: "Only this group's admins can do that.",
    owner: "Only Skye's owners can do that.",
    dmOnly: "That works only in a direct chat with me.",
    unknownCommand: "I don't know that command. /help lists them.",
    replyHere: "Answer by replying to this message.",
    backlog: "Too many messages are waiting here, so I skipped this one. Send it again later, or /stop.",
  },
  ru: {
    back: "‹ Назад",
    cancel: "Отмена",
    cancelled: "Отменено.",
    delete: "Удалить",
    gone: "Этого больше нет.",
    flooded: "Слишком много команд сразу, поэтому часть я пропустила. Дождитесь ответов или отправьте /stop.",
    staleButton: "Эта кнопка больше не работает.",
    admin: "Это могут только администраторы группы.",
    owner: "Это могут только владельцы Скай.",
    dmOnly: "Это работает только в личном чате со мной.",
    unknownCommand: "Я не знаю такой команды. Список — в /help.",
    replyHere: "Отправьте ответ на это сообщение.",
    backlog: "В очереди слишком много сообщений, это я пропустила. Отправьте его позже или нажмите /stop.",
  },
});
