import { requiredRole } from "../../../agent/permissions.ts";
import type { Command } from "../command.ts";
import { catalogue } from "../wording.ts";

const words = catalogue({
  en: {
    person: "Just write to me. You can also send photos, voice notes and files, and ask for reminders.",
    group: "Mention me, call me by name, reply to me or use /ask. Otherwise I stay quiet.",
  },
  ru: {
    person: "Просто напишите мне. Можно присылать фото, голосовые и файлы и просить о напоминаниях.",
    group: "Упомяните меня, позовите по имени, ответьте мне или напишите /ask. В остальное время я молчу.",
  },
});

/** The commands worth showing in a DM or a group. */
export function listed(commands: Command[], where: { isGroup: boolean; isOwner: boolean }): Command[] {
  return commands.filter(
    ({ dmOnly, permission = "use" }) =>
      !(dmOnly && where.isGroup) && (where.isOwner || requiredRole(permission) !== "owner"),
  );
}

export function help(commands: () => Command[]): Command {
  return {
    name: "help",
    about: { en: "What I can do", ru: "Что я умею" },
    run({ scope, actor, language }) {
      const lines = listed(commands(), { isGroup: scope.kind === "group", isOwner: actor.isOwner }).map(
        ({ name, about }) => `/${name} — ${about[language]}`,
      );
      return { text: `${words[language][scope.kind]}\n\n${lines.join("\n")}` };
    },
  };
}
