import { setTimeout as sleep } from "node:timers/promises";
import { shorten } from "../../../agent/text.ts";
import type { Work } from "../../../agent/work.ts";
import type { Parcel } from "../../../db/outbox.ts";
import { isSendingFiles } from "../../../db/queued-files.ts";
import { dropFailedExport, isExporting } from "../../../db/queues.ts";
import { languageOf } from "../../../db/scopes.ts";
import type { FileData } from "../../../lib/file-data.ts";
import { LEFT_OUT_LIST, openExport } from "../../../tools/export/index.ts";
import type { Edge } from "../../edge.ts";
import { queueWork, screenParcel, type Action, type Command } from "../command.ts";
import { catalogue } from "../wording.ts";

const words = catalogue({
  en: {
    underWay: "An export is already on its way.",
    done: "This is all that I hold for this chat, without credentials.",
    doneInPart: (count: number) =>
      `This is what I hold for this chat, without credentials. Left out of the workspace: ${count}. They are links, could not be read, or are too large or too deeply nested. See ${LEFT_OUT_LIST}.`,
    parts: (count: number) =>
      `Zip files: ${count}. If any has not arrived, the export is not whole; send /export again.`,
    split:
      "Unpack every part into one folder. A file that ends in .001, .002 and so on was cut to fit; join its pieces in order.",
  },
  ru: {
    underWay: "Выгрузка уже готовится.",
    done: "Это всё, что я храню для этого чата, кроме ключей и паролей.",
    doneInPart: (count) =>
      `Это то, что я храню для этого чата, кроме ключей и паролей. Из рабочей папки не вошло: ${count}. Это ссылки, нечитаемые, слишком большие или слишком глубоко вложенные файлы. См. ${LEFT_OUT_LIST}.`,
    parts: (count) =>
      `Архивов: ${count}. Если какой-то не пришёл, выгрузка неполная; отправьте /export ещё раз.`,
    split:
      "Распакуйте все части в одну папку. Файлы с окончаниями .001, .002 и так далее разрезаны; соедините их по порядку.",
  },
});

const NAMED_IN_CHAT = 10;
const ROOM_POLL_MS = 250;

/** Where the disk is short, a part waits until the one before has gone. */
async function queuePart({ db, outgoing }: Edge, work: Work, number: number, zip: FileData): Promise<Parcel> {
  const { scope, job, signal } = work;
  while (!(await outgoing.hasRoom(scope.id, [zip.size])) && (await isSendingFiles(db, scope.id)))
    await sleep(ROOM_POLL_MS, null, { signal });
  const name = `skye-export${number > 1 ? `-${number}` : ""}.zip`;
  return { kind: "file", as: "document", name, fileId: await outgoing.store(job, zip, signal) };
}

async function sendExport(edge: Edge, work: Work): Promise<void> {
  if (!work.job.started_call) await dropFailedExport(edge.db, work.scope.id);
  await using contents = await openExport(edge, work.scope, work.signal);
  const { parts, fingerprint } = contents;
  // After a restart, parts that were queued are not sent twice, unless they would now hold something else.
  const [count, queuedFrom] = work.job.started_call?.split(" ") ?? [];
  const queued = queuedFrom === fingerprint ? Number(count) : 0;

  for (let number = 1; number <= parts; number++) {
    if (number <= queued) {
      await contents.skip(number);
      continue;
    }
    await using zip = await contents.pack(number);
    const parcel = await queuePart(edge, work, number, zip);
    await work.commit({ outbox: [parcel], startedCall: `${number} ${fingerprint}` });
  }
  const w = words[languageOf(work.scope)];
  const leftOut = contents.leftOut();
  const named = leftOut.slice(0, NAMED_IN_CHAT).map((path) => shorten(path, 100));
  const notes = [leftOut.length > 0 ? [w.doneInPart(leftOut.length), ...named].join("\n") : w.done];
  notes.push(w.parts(parts));
  if (parts > 1) notes.push(w.split);
  await work.commit({ outbox: [screenParcel(notes.join("\n\n"))], end: { outcome: "done" } });
}

const begin: Action = {
  permission: "export",
  run: async (visit) =>
    (await isExporting(visit.tx, visit.scope.id))
      ? { toast: words[visit.language].underWay }
      : queueWork(visit, "export"),
};

export const exportData: Command = {
  name: "export",
  about: { en: "Download this chat's data", ru: "Скачать данные этого чата" },
  forStrangers: true,
  ...begin,
  actions: { begin },
  work: sendExport,
};
