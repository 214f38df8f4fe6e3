/** What the Bot API refuses. Each check returns the description of a 400, or nothing. */

const NESTS_IN_NOTHING = ["code", "pre"];

export function checkText({ text, entities = [], parse_mode }, mayBeEmpty = false) {
  if (parse_mode) return "can't parse entities: the stand-in takes entities only";
  if (typeof text !== "string" || !text.isWellFormed()) return "text must be encoded in UTF-8";
  if (!mayBeEmpty && !text.trim()) return "message text is empty";
  if (Array.from(text).length > 4096) return "message is too long";
  // Telegram drops the excess silently, which is worse than a refusal.
  if (entities.length > 100) return "too many entities";
  if (entities.reduce((sum, { url = "" }) => sum + Buffer.byteLength(url), 0) > 9500)
    return "ENTITIES_TOO_LONG";
  for (const entity of entities) {
    const end = entity.offset + entity.length;
    if (entity.offset < 0 || entity.length <= 0 || end > text.length)
      return "can't parse entities: out of range";
    if (!text.slice(entity.offset, end).isWellFormed()) return "can't parse entities: splits a character";
    if (entity.type === "text_link" && !/^https?:\/\/[^/]+\./i.test(entity.url))
      return "entity URL is invalid";
    for (const other of entities) {
      const overlaps = other !== entity && other.offset < end && entity.offset < other.offset + other.length;
      if (overlaps && NESTS_IN_NOTHING.includes(entity.type) && other.type !== "blockquote") {
        return "can't parse entities: code cannot be nested";
      }
    }
  }
}

export function checkKeyboard(markup) {
  const keys = markup?.inline_keyboard.flat() ?? [];
  if (keys.length > 100) return "reply markup is too long";
  for (const key of keys) {
    if (!key.text) return "text buttons are unallowed in the inline keyboard";
    if (key.url === undefined && !(Buffer.byteLength(key.callback_data) <= 64)) return "BUTTON_DATA_INVALID";
    if (key.url !== undefined && !/^(https?|tg):\/\/[^/]+\./.test(key.url)) return "BUTTON_URL_INVALID";
  }
}

const starts = (bytes, ...marks) =>
  marks.some((mark) => bytes.subarray(0, mark.length).toString("latin1") === mark);

export function checkUpload(kind, bytes) {
  if (!bytes?.length) return `there is no ${kind} in the request`;
  if (bytes.length > 50e6) return "file is too big";
  if (
    kind === "photo" &&
    (bytes.length > 10 * 2 ** 20 || !starts(bytes, "\x89PNG", "\xff\xd8", "RIFF", "GIF8"))
  ) {
    return "IMAGE_PROCESS_FAILED";
  }
  const isM4a = bytes.subarray(4, 8).toString() === "ftyp";
  if (
    kind === "voice" &&
    !isM4a &&
    !starts(bytes, "OggS", "ID3", "\xff\xfb", "\xff\xf3", "\xff\xf2", "\xff\xe3")
  ) {
    return "wrong type of the voice note";
  }
}
