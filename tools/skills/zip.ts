/** Unpacking an untrusted zip. yauzl tells which entries are links, and holds each to its stated size. */
import { crc32 } from "node:zlib";
import type { SkillFile } from "../../db/skills.ts";
import { MAX_SKILL_FILES, MAX_SKILL_MB, SkillRefusal } from "./refusal.ts";

const CLUTTER = /(^|\/)(__MACOSX|\.git|__pycache__|\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)(\/|$)/;
const TYPE_MASK = 0o170000;
const PLAIN_TYPES = [0, 0o100000, 0o040000];

export function isZip(bytes: Buffer): boolean {
  return /^PK(\x03\x04|\x05\x06)/.test(bytes.toString("latin1", 0, 4)); // oxlint-disable-line no-control-regex
}

export function isClutter(path: string): boolean {
  return CLUTTER.test(path);
}

async function unpack(bytes: Buffer): Promise<SkillFile[]> {
  const { fromBufferPromise } = await import("yauzl");
  // Names are read as UTF-8 whatever the flag says, since macOS does not set it.
  const zip = await fromBufferPromise(bytes, { lazyEntries: true, decodeStrings: false });
  const files: SkillFile[] = [];
  let total = 0;
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileNameRaw.toString().replaceAll("\\", "/").normalize();
    if (/^\/|^[a-z]:|(^|\/)\.\.(\/|$)|\p{Cc}/iu.test(name)) throw new SkillRefusal("escapes", name);
    if (!PLAIN_TYPES.includes((entry.externalFileAttributes >>> 16) & TYPE_MASK))
      throw new SkillRefusal("link", name);
    const path = name
      .split("/")
      .filter((part) => part && part !== ".")
      .join("/");
    if (!path || name.endsWith("/") || isClutter(path)) continue;
    if (files.some((file) => `${file.path}/`.startsWith(`${path}/`) || path.startsWith(`${file.path}/`)))
      throw new SkillRefusal("repeated", path);
    if (files.length >= MAX_SKILL_FILES) throw new SkillRefusal("tooManyFiles");
    if ((total += Math.max(entry.uncompressedSize, entry.compressedSize)) > MAX_SKILL_MB * 2 ** 20)
      throw new SkillRefusal("tooLarge");
    const content = Buffer.concat(await (await zip.openReadStreamPromise(entry)).toArray());
    if (crc32(content) !== entry.crc32) throw new SkillRefusal("brokenZip");
    files.push({ path, bytes: content });
  }
  return files;
}

export function unzip(bytes: Buffer): Promise<SkillFile[]> {
  return unpack(bytes).catch((error: unknown) => {
    throw error instanceof SkillRefusal ? error : new SkillRefusal("brokenZip");
  });
}
