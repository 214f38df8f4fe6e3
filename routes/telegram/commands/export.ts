import { promisify } from "node:util";
import type { AsyncZippable } from "fflate";
import { ToolError } from "../../../agent/tool.ts";
import type { Work } from "../../../agent/work.ts";
import { exportRows } from "../../../db/holdings.ts";
import type { Parcel } from "../../../db/outbox.ts";
import { isExporting } from "../../../db/queues.ts";
import { languageOf, type Scope } from "../../../db/scopes.ts";
import { listSkills, skillFiles } from "../../../db/skills.ts";
import type { Edge } from "../../edge.ts";
import { queueWork, screenParcel, type Command } from "../command.ts";
import { catalogue } from "../wording.ts";

const words = catalogue({
  en: {
    underWay: "An export is already on its way.",
    done: "This is all that I hold for this chat, without credentials.",
    split:
      "Unpack every part into one folder. A file that ends in .001, .002 and so on was cut to fit; join its pieces in order.",
    missing: (paths: string) => `These files could not be read, or are too large to export:\n${paths}`,
  },
  ru: {
    underWay: "Выгрузка уже готовится.",
    done: "Это всё, что я храню для этого чата, кроме ключей и паролей.",
    split:
      "Распакуйте все части в одну папку. Файлы с окончаниями .001, .002 и так далее разрезаны; соедините их по порядку.",
    missing: (paths) => `Эти файлы не удалось прочитать, или они слишком велики для выгрузки:\n${paths}`,
  },
});

/** Telegram takes 50 MB, and data that is already compressed does not shrink. */
const PART_BYTES = 45_000_000;
const ENTRY_OVERHEAD_BYTES = 128;
const MAX_FILE_BYTES = 2 ** 30;
const COMPRESSED = /\.(png|jpe?g|webp|gif|zip|gz|docx|xlsx|pptx|pdf|ogg|mp[34]|\d{3})$/i;

type Entry = [path: string, bytes: Buffer];

async function* entriesOf({ db, workspaces }: Edge, scope: Scope, missing: string[]): AsyncGenerator<Entry> {
  for await (const { table, batch, rows } of exportRows(db, scope)) {
    const name = table === "scopes" ? "settings" : table;
    yield [`${name}${batch > 1 ? `-${batch}` : ""}.json`, Buffer.from(JSON.stringify(rows, null, 1))];
  }
  for (const { name } of await listSkills(db, scope.id)) {
    for (const { path, bytes } of await skillFiles(db, scope.id, name))
      yield [`skills/${name}/${path}`, bytes];
  }
  await workspaces.settle(scope.id);
  for (const path of (await workspaces.survey(scope.id)).files.map((file) => file.path).sort()) {
    try {
      // On Windows a backslash in a name would be a step out of the folder.
      yield [
        `workspace/${path.replaceAll("\\", "_")}`,
        await workspaces.read(scope.id, path, MAX_FILE_BYTES),
      ];
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      missing.push(path);
    }
  }
}

function cut([path, bytes]: Entry): Entry[] {
  if (bytes.length <= PART_BYTES) return [[path, bytes]];
  return Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, index) => [
    `${path}.${String(index + 1).padStart(3, "0")}`,
    bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  ]);
}

async function pack(entries: Entry[], name: string): Promise<Parcel> {
  const { zip } = await import("fflate");
  const files: AsyncZippable = Object.fromEntries(
    entries.map(([path, bytes]) => [path, [bytes, { level: COMPRESSED.test(path) ? 0 : 3 }]]),
  );
  return {
    kind: "file",
    as: "document",
    name,
    bytes: Buffer.from(await promisify<AsyncZippable, Uint8Array>(zip)(files)),
  };
}

async function sendExport(edge: Edge, work: Work): Promise<void> {
  const missing: string[] = [];
  // The count of parts already queued survives a restart, so that none is sent twice.
  const queued = Number(work.job.started_call);
  let part = { number: 1, bytes: 0, entries: [] as Entry[] };
  const packed = () => pack(part.entries, `skye-export${part.number > 1 ? `-${part.number}` : ""}.zip`);

  for await (const whole of entriesOf(edge, work.scope, missing)) {
    work.signal.throwIfAborted();
    for (const entry of cut(whole)) {
      const bytes = entry[1].length + 2 * Buffer.byteLength(entry[0]) + ENTRY_OVERHEAD_BYTES;
      if (part.bytes > 0 && part.bytes + bytes > PART_BYTES) {
        if (part.number > queued)
          await work.commit({ outbox: [await packed()], startedCall: String(part.number) });
        part = { number: part.number + 1, bytes: 0, entries: [] };
      }
      part.entries.push(entry);
      part.bytes += bytes;
    }
  }
  const w = words[languageOf(work.scope)];
  const notes = [
    w.done,
    part.number > 1 && w.split,
    missing.length > 0 && w.missing(missing.slice(0, 50).join("\n")),
  ];
  await work.commit({
    outbox: [await packed(), screenParcel(notes.filter(Boolean).join("\n\n"))],
    end: { outcome: "done" },
  });
}

export const exportData: Command = {
  name: "export",
  about: { en: "Download this chat's data", ru: "Скачать данные этого чата" },
  permission: "export",
  forStrangers: true,
  run: async (visit) =>
    (await isExporting(visit.tx, visit.scope.id))
      ? { text: words[visit.language].underWay }
      : queueWork(visit, "export"),
  work: sendExport,
};
