import { accountFor, quotaReturnsAt } from "../../../agent/quota.ts";
import { readSpent, spentInDays } from "../../../db/usage.ts";
import type { Command } from "../command.ts";
import { catalogue, formatTime } from "../wording.ts";

const words = catalogue({
  en: {
    title: "Tokens used in this chat",
    today: (spent: string) => `Today: ${spent}`,
    limit: (limit: string, at: string) => ` of ${limit}\nThe allowance renews on ${at}.`,
    unlimited: ", with no limit",
    inGroups: (spent: string) => `Today's figure includes ${spent} that you used in groups.`,
    members: "Each member also has an allowance of their own; /usage in a direct chat shows that.",
    month: (spent: string) => `Last 30 days: ${spent}`,
  },
  ru: {
    title: "Расход токенов в этом чате",
    today: (spent) => `Сегодня: ${spent}`,
    limit: (limit, at) => ` из ${limit}\nЛимит обновится ${at}.`,
    unlimited: ", без ограничений",
    inGroups: (spent) => `В сегодняшний расход входят ${spent} из ваших запросов в группах.`,
    members: "У каждого участника есть и личный лимит: его покажет /usage в личном чате.",
    month: (spent) => `За 30 дней: ${spent}`,
  },
});

export const usage: Command = {
  name: "usage",
  about: { en: "Tokens used today", ru: "Расход токенов за сегодня" },
  async run(visit) {
    const { tx, scope, language } = visit;
    const w = words[language];
    const { quotas } = visit.edge.assistant;
    const count = (tokens: number) => tokens.toLocaleString(language);
    const quota = scope.is_owner ? 0 : quotas.scope;
    const spent = await readSpent(tx, accountFor(scope, null));
    // A group is not shown what its members use elsewhere.
    const isGroup = scope.kind === "group";
    const inGroups = isGroup ? 0 : Math.max(0, spent.person - spent.scope);
    const counted = spent.scope + inGroups;
    const limit = quota > 0 ? w.limit(count(quota), formatTime(quotaReturnsAt(), visit)) : w.unlimited;
    const lines = [
      w.today(count(counted)) + limit,
      inGroups > 0 && w.inGroups(count(inGroups)),
      isGroup && quota > 0 && w.members,
      w.month(count(await spentInDays(tx, scope.id, 30))),
    ];
    return { title: w.title, text: lines.filter(Boolean).join("\n") };
  },
};
