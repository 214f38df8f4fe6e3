/** Unpacking an untrusted zip. fflate cannot serve: it hides which entries are links, and inflates without a bound. */
import { crc32, inflateRawSync } from "node:zlib";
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

/** The records of the central directory. The offsets are those of the zip specification, section 4.3.12. */
function* entriesOf(zip: Buffer) {
  const end = zip.lastIndexOf("PK\x05\x06");
  if (end < 0) throw new SkillRefusal("brokenZip");
  for (let left = zip.readUInt16LE(end + 10), at = zip.readUInt32LE(end + 16); left > 0; left--) {
    const nameEnd = at + 46 + zip.readUInt16LE(at + 28);
    yield {
      name: zip
        .toString("utf8", at + 46, nameEnd)
        .replaceAll("\\", "/")
        .normalize(),
      isDeflated: zip.readUInt16LE(at + 10) !== 0,
      checksum: zip.readUInt32LE(at + 16),
      packedSize: zip.readUInt32LE(at + 20),
      size: zip.readUInt32LE(at + 24),
      type: zip.readUInt16LE(at + 40) & TYPE_MASK,
      header: zip.readUInt32LE(at + 42),
    };
    at = nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
}

function unpack(zip: Buffer): SkillFile[] {
  const files: SkillFile[] = [];
  let total = 0;
  for (const { name, type, size, header, ...entry } of entriesOf(zip)) {
    if (/^\/|^[a-z]:|(^|\/)\.\.(\/|$)|\p{Cc}/iu.test(name)) throw new SkillRefusal("escapes", name);
    if (!PLAIN_TYPES.includes(type)) throw new SkillRefusal("link", name);
    const path = name
      .split("/")
      .filter((part) => part && part !== ".")
      .join("/");
    if (!path || name.endsWith("/") || isClutter(path)) continue;
    if (files.some((file) => `${file.path}/`.startsWith(`${path}/`) || path.startsWith(`${file.path}/`)))
      throw new SkillRefusal("repeated", path);
    if (files.length >= MAX_SKILL_FILES) throw new SkillRefusal("tooManyFiles");
    if ((total += Math.max(size, entry.packedSize)) > MAX_SKILL_MB * 2 ** 20)
      throw new SkillRefusal("tooLarge");
    const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
    const packed = zip.subarray(start, start + entry.packedSize);
    const bytes = entry.isDeflated ? inflateRawSync(packed, { maxOutputLength: size + 1 }) : packed;
    if (crc32(bytes) !== entry.checksum) throw new SkillRefusal("brokenZip");
    files.push({ path, bytes });
  }
  return files;
}

export function unzip(zip: Buffer): SkillFile[] {
  try {
    return unpack(zip);
  } catch (error) {
    throw error instanceof SkillRefusal ? error : new SkillRefusal("brokenZip");
  }
}
