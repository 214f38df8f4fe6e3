/** The files that make up a chat's export. */
import { ToolError } from "../../agent/tool.ts";
import type { Db } from "../../db/database.ts";
import { exportRows } from "../../db/holdings.ts";
import type { Scope } from "../../db/scopes.ts";
import { listSkills, skillFiles } from "../../db/skills.ts";
import { sliceOf, type OpenFile } from "../../lib/file-data.ts";
import type { Spool } from "../../lib/spool.ts";
import type { Workspaces } from "../workspace/index.ts";
import type { Survey, WorkspaceFile } from "../workspace/survey.ts";

export interface ExportEntry {
  path: string;
  size: number;
  /** Undefined for a file that turns out to be unreadable. */
  open(): Promise<OpenFile | undefined>;
}

const MAX_JSON_ROWS = 5000;
const MAX_JSON_LENGTH = 4_000_000;
const MAX_FILE_BYTES = 2 ** 30;

/** A long table becomes several files: `messages.json`, `messages-2.json` and so on. */
async function* tableFiles(tx: Db, scope: Scope): AsyncGenerator<[path: string, text: string]> {
  let file = { table: "", number: 0, rows: [] as string[], length: 0 };
  const finished = (): [string, string] => [
    `${file.table === "scopes" ? "settings" : file.table}${file.number > 1 ? `-${file.number}` : ""}.json`,
    `[\n${file.rows.join(",\n")}\n]`,
  ];
  for await (const { table, row } of exportRows(tx, scope)) {
    const isFull = file.rows.length >= MAX_JSON_ROWS || file.length >= MAX_JSON_LENGTH;
    if (table !== file.table || isFull) {
      if (file.rows.length > 0) yield finished();
      file = { table, number: table === file.table ? file.number + 1 : 1, rows: [], length: 0 };
    }
    const text = JSON.stringify(row, null, 1);
    file.rows.push(text);
    file.length += text.length;
  }
  if (file.rows.length > 0) yield finished();
}

/** What the database holds. It is copied into `spool` first, so that no transaction lasts as long as the export. */
export async function storedEntries(
  db: Db,
  scope: Scope,
  spool: Spool,
  signal: AbortSignal,
): Promise<ExportEntry[]> {
  const entries: ExportEntry[] = [];
  async function add(path: string, bytes: Buffer): Promise<void> {
    signal.throwIfAborted();
    const data = sliceOf(spool, spool.size, bytes.length);
    await spool.append(bytes);
    entries.push({ path, size: data.size, open: async () => data });
  }
  await db.transaction().execute(async (tx) => {
    for await (const [path, text] of tableFiles(tx, scope)) await add(path, Buffer.from(text));
  });
  for (const { name } of await listSkills(db, scope.id)) {
    for (const { path, bytes } of await skillFiles(db, scope.id, name))
      await add(`skills/${name}/${path}`, bytes);
  }
  return entries;
}

/** Adds to `leftOut` whatever cannot be exported: some of it now, and some when its entry is opened. */
export function workspaceEntries(
  workspaces: Workspaces,
  scopeId: number,
  { files, others }: Survey,
  leftOut: Set<string>,
): ExportEntry[] {
  for (const path of others) leftOut.add(path);

  async function open(file: WorkspaceFile): Promise<OpenFile | undefined> {
    try {
      return await workspaces.open(scopeId, file, file.size);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      leftOut.add(file.path);
    }
  }

  const entries: ExportEntry[] = [];
  for (const file of files.sort((a, b) => (a.path < b.path ? -1 : 1))) {
    // On Windows a backslash in a name would be a step out of the folder.
    const path = `workspace/${file.path.replaceAll("\\", "%5C")}`;
    if (file.size > MAX_FILE_BYTES) leftOut.add(file.path);
    else entries.push({ path, size: file.size, open: () => open(file) });
  }
  return entries;
}
