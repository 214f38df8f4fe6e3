/** All that Skye holds of a chat, as zips that are made one at a time. */
import { createHash } from "node:crypto";
import type { Scope } from "../../db/scopes.ts";
import { MIB } from "../../lib/byte-budget.ts";
import { dataOf, type OpenFile } from "../../lib/file-data.ts";
import type { Backends } from "../index.ts";
import { LONG_WALK, type Survey } from "../workspace/survey.ts";
import { storedEntries, workspaceEntries, type ExportEntry } from "./entries.ts";
import { divide, zipOf } from "./parts.ts";

export interface Export extends AsyncDisposable {
  parts: number;
  /** The same for two exports whose parts hold the same files. */
  fingerprint: string;
  /** Workspace paths. Complete once every part has been packed or skipped. */
  leftOut(): string[];
  /** Parts are numbered from 1, and are packed or skipped in order. The caller closes the zip. */
  pack(number: number): Promise<OpenFile>;
  skip(number: number): Promise<void>;
}

export const LEFT_OUT_LIST = "left-out.txt";
/** Rows and skills pass through memory. Taking this much also bounds the connections that exports use. */
const READING_BYTES = 30 * MIB;
const LONG_LIST_BYTES = 24 * MIB;
const PACKING_BYTES = 4 * MIB;
/** With a part's 45 MB this still fits Telegram's 50. */
const MAX_LIST_BYTES = 4_000_000;

export async function openExport(
  { db, workspaces, bytes, spools }: Pick<Backends, "db" | "workspaces" | "bytes" | "spools">,
  scope: Scope,
  signal: AbortSignal,
): Promise<Export> {
  await using cleanup = new AsyncDisposableStack();
  const spool = cleanup.use(spools.create(scope.id));
  const leftOut = new Set<string>();

  async function readStored(): Promise<ExportEntry[]> {
    using _share = await bytes.take(scope.id, READING_BYTES, signal);
    return await storedEntries(db, scope, spool, signal);
  }

  /** A long list of files stays in memory throughout. It is walked again once there is room for that. */
  async function survey(): Promise<Survey> {
    await workspaces.settle(scope.id);
    const short = await workspaces.survey(scope.id).then((found) => found.entries <= LONG_WALK && found);
    if (short) return short;
    cleanup.use(await bytes.take(scope.id, LONG_LIST_BYTES, signal));
    return workspaces.survey(scope.id);
  }

  const stored = await readStored();
  const parts = divide([...stored, ...workspaceEntries(workspaces, scope.id, await survey(), leftOut)]);
  const fingerprint = createHash("sha256");
  for (const { path, size } of parts.flat()) fingerprint.update(`${size} ${path}\0`);

  function* entriesOf(number: number): Generator<ExportEntry> {
    yield* parts[number - 1]!;
    if (number < parts.length || leftOut.size === 0) return;
    const names = Buffer.from([...leftOut].join("\n"));
    const more =
      names.length > MAX_LIST_BYTES ? `\n[The list is cut here. It has ${leftOut.size} names.]` : "";
    const list = dataOf(Buffer.concat([names.subarray(0, MAX_LIST_BYTES), Buffer.from(`${more}\n`)]));
    yield { path: LEFT_OUT_LIST, size: list.size, open: async () => list };
  }

  const held = cleanup.move();
  return {
    parts: parts.length,
    fingerprint: fingerprint.digest("hex"),
    leftOut: () => [...leftOut],
    async pack(number) {
      using _share = await bytes.take(scope.id, PACKING_BYTES, signal);
      return await spools.of(scope.id, await zipOf(entriesOf(number), signal));
    },
    // Opened all the same, to learn what the part left out.
    async skip(number) {
      for (const entry of parts[number - 1]!) await (await entry.open())?.[Symbol.asyncDispose]();
    },
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}
