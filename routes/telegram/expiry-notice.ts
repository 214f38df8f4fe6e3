import type { Parcel } from "../../db/outbox.ts";
import type { Scope } from "../../db/scopes.ts";
import { button } from "./buttons.ts";
import { localeOf, screenParcel } from "./command.ts";
import { catalogue, formatTime } from "./wording.ts";

const words = catalogue({
  en: {
    text: (time: string) =>
      `This chat has been quiet for a while, so the files in its workspace will be deleted on ${time}. Any message here keeps them, and /export makes a copy. Our conversation and what I remember stay.`,
    keep: "Keep them",
    export: "Export",
  },
  ru: {
    text: (time) =>
      `В этом чате давно тихо, поэтому файлы из его рабочей папки будут удалены ${time}. Любое сообщение здесь сохранит их, а /export сделает копию. Переписка и то, что я помню, останутся.`,
    keep: "Оставить",
    export: "Выгрузить",
  },
});

export function expiryNotice(scope: Scope, deleteAt: number): Parcel {
  const locale = localeOf(scope);
  const say = words[locale.language];
  return screenParcel({
    text: say.text(formatTime(deleteAt, locale)),
    buttons: [[button(say.keep, "workspace", "keep"), button(say.export, "export", "begin")]],
  });
}
