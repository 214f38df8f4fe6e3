import { countFacts, deleteFacts, factsPage } from "../../../db/facts.ts";
import type { Screen } from "../../../db/outbox.ts";
import { button } from "../buttons.ts";
import { confirm, inRows, pageOf, type Command, type Visit } from "../command.ts";
import { catalogue, common } from "../wording.ts";

const words = catalogue({
  en: {
    title: (count: number) => `What I remember here (${count})`,
    empty: "Nothing yet. Tell me “remember that …”.",
    off: "Memory is off, so I use none of this. /settings turns it on.",
    clear: "Forget everything",
    sure: "Forget every fact in this chat? This cannot be undone.",
  },
  ru: {
    title: (count) => `Что я здесь помню (${count})`,
    empty: "Пока ничего. Скажите мне: «запомни, что …».",
    off: "Память выключена, и я ничем из этого не пользуюсь. Включить: /settings.",
    clear: "Забыть всё",
    sure: "Забыть все факты в этом чате? Отменить это нельзя.",
  },
});

async function list({ tx, scope, language }: Visit, wanted = ""): Promise<Screen> {
  const { title, empty, off, clear } = words[language];
  const count = await countFacts(tx, scope.id);
  const { page, offset, size, pager } = pageOf(count, wanted, (label, to) =>
    button(label, "memory", "list", to),
  );
  const facts = await factsPage(tx, scope.id, offset, size);
  const lines = facts.map(({ fact }, index) => `${offset + index + 1}. ${fact}`);
  const deletes = facts.map(({ id }, index) =>
    button(`${common[language].delete} ${offset + index + 1}`, "memory", "delete", `${id}:${page}`),
  );
  return {
    title: title(count),
    text: (lines.join("\n") || empty) + (scope.memory_on ? "" : `\n\n${off}`),
    buttons: [...inRows(deletes, 4), pager, count > 0 ? [button(clear, "memory", "askClear")] : []],
  };
}

export const memory: Command = {
  name: "memory",
  about: { en: "What I remember", ru: "Что я помню" },
  run: list,
  actions: {
    list: { run: list },
    delete: {
      permission: "editFacts",
      async run(visit, argument) {
        const [id, page] = argument.split(":");
        await deleteFacts(visit.tx, visit.scope.id, Number(id));
        return list(visit, page);
      },
    },
    askClear: {
      permission: "clear",
      run(visit) {
        const { sure, clear } = words[visit.language];
        return confirm(visit, sure, button(clear, "memory", "clear"), button("", "memory", "list"));
      },
    },
    clear: {
      permission: "clear",
      async run(visit) {
        await deleteFacts(visit.tx, visit.scope.id);
        return list(visit);
      },
    },
  },
};
