/** Taking an archive apart, with no trust in the names in it. */
import { lutimes, open, symlink, writeFile } from "node:fs/promises";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract, type Header } from "tar-stream";
import { Fault } from "../../db/fault.ts";
import { codeOf, giveToOwner, openFolder, type Folder } from "../../tools/workspace/folder.ts";
import { damaged, type ExactNames } from "./format.ts";

export interface Entry {
  header: Header;
  content: AsyncIterable<Buffer>;
}

export interface Unpacker extends AsyncDisposable {
  add(entry: Entry): Promise<void>;
}

/** Ends only once the checksum is known to be right. Read each entry to its end before the next. */
export async function* entriesOf(input: Readable, signal: AbortSignal): AsyncGenerator<Entry, void> {
  const archive = extract();
  const sink = archive as unknown as NodeJS.WritableStream;
  const reading = pipeline(input, createGunzip({ chunkSize: 2 ** 18 }), sink, { signal });
  reading.catch(() => {});

  function explain(error: unknown): unknown {
    if (signal.aborted) return signal.reason;
    const code = input.errored && codeOf(input.errored);
    return code && /^E[A-Z]+$/.test(code) ? new Fault(`Cannot read the file (${code}).`) : damaged(error);
  }

  async function* contentOf(entry: AsyncIterable<unknown>): AsyncIterable<Buffer> {
    try {
      yield* entry as AsyncIterable<Buffer>;
    } catch (error) {
      throw explain(error);
    }
  }

  try {
    for await (const entry of archive) yield { header: entry.header, content: contentOf(entry) };
    await reading;
  } catch (error) {
    throw explain(error);
  }
}

/** Writes entries under `root`, which must be new and private. A folder comes just before its contents. */
export async function openUnpacker(root: string): Promise<Unpacker> {
  // Names are compared as Latin-1, which keeps every byte.
  const trail: { path: string; folder: Folder }[] = [
    { path: "workspaces", folder: await openFolder(Buffer.from(root)) },
  ];
  const leave = () => trail.pop()!.folder[Symbol.asyncDispose]();
  const exactly = (base64: string | undefined, text: string) =>
    base64 ? Buffer.from(base64, "base64") : Buffer.from(text);

  return {
    async add({ header, content }) {
      const pax = header.pax as ExactNames | null;
      const path = exactly(pax?.["SKYE.path"], header.name).toString("latin1").replace(/\/$/, "");
      const [, parentPath, name = ""] = /^(.*)\/([^/]+)$/s.exec(path) ?? [];
      while (trail.length > 0 && trail.at(-1)!.path !== parentPath) await leave();
      const isWorkspace = header.type === "directory" && /^\d+$/.test(name);
      if (trail.length === 0 || /^\.\.?$/.test(name) || (trail.length === 1 && !isWorkspace)) throw damaged();
      const location = trail.at(-1)!.folder.at(Buffer.from(name, "latin1"));
      if (header.type === "directory") {
        trail.push({ path, folder: await openFolder(location, true) });
        return;
      }
      if (header.type === "symlink") {
        await symlink(exactly(pax?.["SKYE.link"], header.linkname ?? ""), location);
      } else if (header.type === "file") {
        // `wx` fails on a link instead of following it.
        await using file = await open(location, "wx", 0o600);
        await writeFile(file, content);
        await file.chmod(header.mode & 0o777);
      } else throw damaged();
      await Promise.all([giveToOwner(location), lutimes(location, header.mtime, header.mtime)]);
    },
    async [Symbol.asyncDispose]() {
      while (trail.length > 0) await leave();
    },
  };
}
