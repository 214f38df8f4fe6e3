import { eraseRows } from "../../../db/holdings.ts";
import { addJob, voidJobs } from "../../../db/jobs.ts";
import { languageOf } from "../../../db/scopes.ts";
import { button } from "../buttons.ts";
import { confirm, screenParcel, type Command, type Visit } from "../command.ts";
import { catalogue, common } from "../wording.ts";

const words = catalogue({
  en: {
    sure: "This stops all work here and erases this chat's history, facts, files, agents, skills, automations, connections and settings. It cannot be undone; /export makes a copy first.",
    person:
      "Your lines of group talk that were not addressed to me go too. What became part of a group's conversation with me belongs to that group, and stays. So do any ban and today's quota use.",
    group: "Members' own chats with me are not touched. Any ban and today's quota use stay.",
    typed: "To go on, send /erase confirm",
    erase: "Erase everything",
    erasing: "Erasing…",
    done: "Everything is erased, except any ban, today's quota use, and what is part of other chats' conversations.",
  },
  ru: {
    sure: "Это остановит всю работу и сотрёт в этом чате историю, факты, файлы, агентов, навыки, автоматизации, подключения и настройки. Отменить это нельзя; копию делает /export.",
    person:
      "Сотрутся и ваши реплики в группах, не обращённые ко мне. То, что вошло в разговор группы со мной, принадлежит группе и останется. Останутся также блокировка, если она есть, и сегодняшний расход лимита.",
    group:
      "Личные чаты участников со мной не затрагиваются. Блокировки и сегодняшний расход лимита останутся.",
    typed: "Чтобы продолжить, отправьте /erase confirm",
    erase: "Стереть всё",
    erasing: "Стираю…",
    done: "Всё стёрто, кроме блокировок, сегодняшнего расхода лимита и того, что вошло в разговоры других чатов.",
  },
});

const CONFIRM_MS = 600_000;

async function begin({ tx, place }: Visit): Promise<void> {
  await voidJobs(tx, place.scopeId);
  await addJob(tx, { ...place, kind: "erase", origin: "command" });
}

export const erase: Command = {
  name: "erase",
  about: { en: "Erase everything about this chat", ru: "Стереть все данные этого чата" },
  permission: "clear",
  // Someone who met Skye only in a group has lines of talk to erase too.
  forStrangers: true,
  run(visit, argument) {
    if (argument.toLowerCase() === "confirm") return begin(visit);
    const w = words[visit.language];
    const text = `${w.sure}\n\n${w[visit.scope.kind]}\n\n${w.typed}`;
    return visit.allowed
      ? confirm(visit, text, button(w.erase, "erase", "confirm", Date.now()), button("", "erase", "cancel"))
      : { text };
  },
  actions: {
    confirm: {
      permission: "clear",
      async run(visit, askedAt) {
        // An old message must not be one tap away from erasing what has been saved since.
        if (Date.now() - Number(askedAt) > CONFIRM_MS) return { text: common[visit.language].staleButton };
        await begin(visit);
        return { text: words[visit.language].erasing };
      },
    },
    cancel: { permission: "clear", run: ({ language }) => ({ text: common[language].cancelled }) },
  },
  async work({ workspaces }, work) {
    await workspaces.remove(work.scope.id);
    await work.commit(async (tx) => {
      await eraseRows(tx, work.scope, work.job);
      return { outbox: [screenParcel(words[languageOf(work.scope)].done)], end: { outcome: "done" } };
    });
  },
};
