/**
 * A backup is a gzipped tar: `skye.json`, then `database/TABLE/N` in COPY's text format, then `workspaces/`.
 * It is written and read as one stream, and gzip's checksum shows damage.
 */
import { z } from "zod";
import { Fault } from "../../db/fault.ts";

export const MANIFEST = "skye.json";
export const FORMAT = 1;
/** Stands for standard input or output. */
export const STREAM = "-";

export const manifestSchema = z.object({
  format: z.number(),
  createdAt: z.iso.datetime(),
  /** Absent when it was already lost. */
  secret: z.string().optional(),
  /** Absent when the database had not recorded one. */
  bot: z.object({ id: z.int(), username: z.string() }).optional(),
  schema: z.int().positive(),
  tables: z.array(z.string()),
  sequences: z.record(z.string(), z.int()),
});

export type Manifest = z.output<typeof manifestSchema>;

/** Tar's names are text and a file's are bytes, so these extended headers hold the exact ones. */
export interface ExactNames {
  "SKYE.path"?: string;
  "SKYE.link"?: string;
}

export function damaged(cause?: unknown): Fault {
  return new Fault("The file is damaged, or is not a backup of Skye's.", { cause });
}

/** Aborts on the signals that end a process, so that a command can take back its unfinished work. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.once(signal, () => interrupted.abort(new Fault("Interrupted.")));
  }
  return interrupted.signal;
}
