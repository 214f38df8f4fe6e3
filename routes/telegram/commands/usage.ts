import { quotaReturnsAt } from "../../../agent/quota.ts";
import { readSpent, spentInDays } from "../../../db/usage.ts";
import type { Command } from "../command.ts";
import { catalogue, formatTime } from "../wording.ts";

const words = catalogue({
  en: {
    title: "Tokens used in this chat",
    today: (spent: string) => `Today: ${spent}`,
    limit: (limit: string, at: string) => ` of ${limit}\nThe allowance renews on ${at}.`,
    unlimited: ", with no limit",
    month: (spent: string) => `Last 30 days: ${spent}`,
  },
  ru: {
    title: "Расход токенов в этом чате",
    today: (spent) => `Сегодня: ${spent}`,
    limit: (limit, at) => ` из ${limit}\nЛимит обновится ${at}.`,
    unlimited: ", без ограничений",
    month: (spent) => `За 30 дней: ${spent}`,
  },
});

export const usage: Command = {
  name: "usage",
  about: { en: "Tokens used today", ru: "Расход токенов за сегодня" },
  async run(visit) {
    const { tx, scope, language } = visit;
    const { title, today, limit, unlimited, month } = words[language];
    const count = (tokens: number) => tokens.toLocaleString(language);
    const quota = scope.is_owner ? 0 : visit.edge.assistant.quotas.scope;
    const spent = today(count((await readSpent(tx, scope.id)).scope));
    const rest = quota > 0 ? limit(count(quota), formatTime(quotaReturnsAt(), visit)) : unlimited;
    return { title, text: `${spent}${rest}\n${month(count(await spentInDays(tx, scope.id, 30)))}` };
  },
};
