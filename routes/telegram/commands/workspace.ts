import { shorten } from "../../../agent/text.ts";
import { payloadOf } from "../../../agent/work.ts";
import type { Screen } from "../../../db/outbox.ts";
import { DAY_MS } from "../../../tools/workspace/expiry.ts";
import type { Survey } from "../../../tools/workspace/survey.ts";
import type { Edge } from "../../edge.ts";
import { button } from "../buttons.ts";
import {
  confirm,
  finishWork,
  localeOf,
  paginate,
  queueWork,
  type Command,
  type Response,
  type Visit,
} from "../command.ts";
import { catalogue, formatBytes, formatTime, type Locale } from "../wording.ts";

/** The page to list, or null to clear the workspace. */
type Payload = { page: string } | null;

const PAGE_SIZE = 15;

const words = catalogue({
  en: {
    title: "Workspace",
    empty: "There are no files yet. Those that you send me, and those that I make, are kept here.",
    size: (used: string, limit: string, count: number) => `${used} of ${limit} used. Files: ${count}.`,
    expiry: (time: string) => `If this chat is not used again, they will be deleted on ${time}.`,
    others: (count: number) =>
      `Not listed: ${count} (links, special files, or folders too deep or too full).`,
    kept: "The files stay.",
    tooLate: "I am sorry, the files have already been deleted.",
    clear: "Clear",
    sure: "Delete every file in the workspace? This cannot be undone.",
    yes: "Delete all files",
    clearing: "Clearing the workspace…",
    cleared: "The workspace is empty now.",
  },
  ru: {
    title: "Рабочая папка",
    empty: "Файлов пока нет. Здесь хранятся те, что вы мне присылаете, и те, что создаю я.",
    size: (used, limit, count) => `Занято ${used} из ${limit}. Файлов: ${count}.`,
    expiry: (time) => `Если не пользоваться этим чатом, они будут удалены ${time}.`,
    others: (count) => `Не показано: ${count} (ссылки, особые файлы, слишком глубокие или полные папки).`,
    kept: "Файлы останутся.",
    tooLate: "К сожалению, файлы уже удалены.",
    clear: "Очистить",
    sure: "Удалить все файлы из рабочей папки? Отменить это нельзя.",
    yes: "Удалить все файлы",
    clearing: "Очищаю рабочую папку…",
    cleared: "Рабочая папка очищена.",
  },
});

function listing({ settings }: Edge, locale: Locale, survey: Survey, page: string): Screen {
  const { language } = locale;
  const say = words[language];
  const { files, others, bytes, entries } = survey;
  if (entries === 0) return { title: say.title, text: say.empty };
  // A file of a few bytes shows as 0.1 kB, not as empty.
  const size = (count: number) => formatBytes(count && Math.max(count, 103), language);
  const { items, pager } = paginate(
    files.toSorted((a, b) => b.changedMs - a.changedMs),
    page,
    (label, to) => button(label, "workspace", "show", to),
    PAGE_SIZE,
  );
  const { ttlDays, maxBytes } = settings.workspaces;
  const lines = [
    say.size(size(bytes), size(maxBytes), files.length),
    ...(ttlDays > 0 ? [say.expiry(formatTime(Date.now() + ttlDays * DAY_MS, locale))] : []),
    ...(others.length > 0 ? [say.others(others.length)] : []),
    "",
    ...items.map((file) => `${shorten(file.path, 100)} · ${size(file.size)}`),
  ];
  return {
    title: say.title,
    text: lines.join("\n"),
    buttons: [pager, [button(say.clear, "workspace", "ask")]],
  };
}

/** It opens no file, so it need not wait for the chat's lock. But Telegram cannot be kept waiting for a long walk. */
async function show(visit: Visit, page: string): Promise<Response> {
  const survey = await visit.edge.workspaces.glance(visit.scope.id);
  return survey
    ? listing(visit.edge, visit, survey, page)
    : queueWork(visit, "workspace", { page } satisfies Payload);
}

export const workspace: Command = {
  name: "workspace",
  about: { en: "See or clear this chat's files", ru: "Посмотреть или удалить файлы этого чата" },
  run: show,
  actions: {
    show: { run: show },
    // Like any use of the chat, the press itself has kept them.
    keep: {
      async run({ edge, scope, language }) {
        const isThere = (await edge.workspaces.usedAt(scope.id)) !== undefined;
        return { text: words[language][isThere ? "kept" : "tooLate"] };
      },
    },
    ask: {
      permission: "clear",
      run(visit) {
        const { sure, yes } = words[visit.language];
        return confirm(visit, sure, button(yes, "workspace", "clear"), button("", "workspace", "show"));
      },
    },
    clear: {
      permission: "clear",
      async run(visit) {
        await queueWork(visit, "workspace");
        return { text: words[visit.language].clearing };
      },
    },
  },
  async work(edge, work) {
    const { workspaces } = edge;
    const payload = payloadOf<Payload>(work.job);
    if (payload) {
      const survey = await workspaces.survey(work.scope.id);
      return finishWork(work, listing(edge, localeOf(work.scope), survey, payload.page));
    }
    await workspaces.remove(work.scope.id);
    await finishWork(work, words[localeOf(work.scope).language].cleared);
  },
};
