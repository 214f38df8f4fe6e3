/** A rich message has no `text`, only a tree of blocks. */

/** Read by field and not by type, so that the words of a new kind of block still come through. */
interface Node {
  type?: string;
  url?: string;
  label?: string;
  size?: number;
  language?: string;
  has_checkbox?: boolean;
  is_checked?: boolean;
  location?: { latitude: number; longitude: number };
  blocks?: Node[];
  items?: Node[];
  cells?: Node[][];
  buttons?: Node[];
  [field: string]: unknown;
}

const INLINE_FIELDS = ["summary", "text", "expression", "alternative_text", "button"];
const MEDIA = ["photo", "video", "animation", "audio", "voice_note", "document"];

/** A link to a person is their Telegram id, which no model may see. */
export function linkSuffix(url: string | undefined): string {
  return url && /^https?:/i.test(url) ? ` (${url})` : "";
}

export function flatten(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(flatten).join("");
  if (!value) return "";
  const node = value as Node;
  const own = flatten(INLINE_FIELDS.map((field) => node[field])) + linkSuffix(node.url);
  if (node.type === "heading") return `${"#".repeat(node.size ?? 1)} ${own}`;
  if (node.type === "pre") return `\`\`\`${node.language ?? ""}\n${own}\n\`\`\``;
  const lines = [
    MEDIA.includes(node.type ?? "") && `[${node.type}]`,
    node.location && `[map: ${node.location.latitude}, ${node.location.longitude}]`,
    own,
    ...[node.blocks, node.items, node.buttons].flatMap((children) => children?.map(flatten) ?? []),
    ...(node.cells ?? []).map((row) => `| ${row.map(flatten).join(" | ")} |`),
    flatten(node.caption),
    flatten(node.credit),
  ];
  const box = node.has_checkbox && (node.is_checked ? "[x]" : "[ ]");
  return [node.label, box, lines.filter(Boolean).join("\n")].filter(Boolean).join(" ");
}

/** The blocks that hold a file, in reading order. */
export function mediaBlocks(value: object | undefined): object[] {
  const { type = "", blocks = [], items = [] } = (value ?? {}) as Node;
  return MEDIA.includes(type) ? [value!] : [...blocks, ...items].flatMap(mediaBlocks);
}
