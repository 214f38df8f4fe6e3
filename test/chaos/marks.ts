/** Every input carries a mark that names its chat, so whatever holds a mark shows whose data it is. */

export const markOf = (chat, kind, serial) => `c${chat.number}${kind}${serial}z`;

export const marksIn = (text = "") =>
  Array.from(text.matchAll(/\bc(\d+)([a-z]+)\d+z\b/g), ([mark, chat, kind]) => ({
    mark,
    kind,
    chat: Number(chat),
  }));
