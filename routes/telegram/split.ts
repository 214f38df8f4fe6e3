import type { MessageEntity } from "@grammyjs/types";
import type { Styled } from "./styled.ts";

const MAX_MESSAGE_LENGTH = 4096;
/** Telegram drops entities past 100, and refuses about 9,500 bytes of them. */
const MAX_ENTITIES = 90;
const MAX_URL_BYTES = 6000;
const BREAKS = ["\n\n", "\n", ". ", " "];

/** How far a part may reach before it has too much markup. */
function entityLimit(entities: MessageEntity[], start: number): number {
  let urlBytes = 0;
  const over = entities.find((entity, index) => {
    if (entity.type === "text_link") urlBytes += Buffer.byteLength(entity.url);
    return entity.offset > start && (index >= MAX_ENTITIES || urlBytes > MAX_URL_BYTES);
  });
  return over?.offset ?? Infinity;
}

function naturalEnd(text: string, entities: MessageEntity[], start: number, limit: number): number {
  const earliest = start + (limit - start) / 2;
  const cutBlock = entities.find(
    (e) => e.type === "pre" && e.offset > earliest && e.offset < limit && e.offset + e.length > limit,
  );
  if (cutBlock) return cutBlock.offset;
  const window = text.slice(start, limit);
  for (const mark of BREAKS) {
    const end = start + window.lastIndexOf(mark) + mark.length;
    if (end > earliest && window.includes(mark)) return end;
  }
  // The window's last character may be half of one, or of an emoji that goes on.
  const last = new Intl.Segmenter().segment(text.slice(start, limit + 2)).containing(limit - start)!;
  if (last.index > 0) return start + last.index;
  return window.isWellFormed() ? limit : limit - 1;
}

/** Splits at natural places into messages that Telegram takes. Only space at the cuts is lost. */
export function splitStyled({ text, entities }: Styled, maxLength = MAX_MESSAGE_LENGTH): Styled[] {
  const parts: Styled[] = [];
  // Reversed, so that each part takes from the end only those that it can reach.
  const later = entities.toSorted((a, b) => a.offset - b.offset || b.length - a.length).reverse();
  let ahead: MessageEntity[] = [];
  for (let start = 0; start < text.length;) {
    ahead = ahead.filter((entity) => entity.offset + entity.length > start);
    while ((later.at(-1)?.offset ?? Infinity) < start + maxLength) ahead.push(later.pop()!);
    const limit = Math.min(start + maxLength, entityLimit(ahead, start));
    const end = limit >= text.length ? text.length : naturalEnd(text, ahead, start, limit);
    const part = text.slice(start, end).trimEnd();
    const inside = ahead.flatMap((entity) => {
      const offset = Math.max(entity.offset - start, 0);
      const length = Math.min(entity.offset + entity.length - start, part.length) - offset;
      return length > 0 ? [{ ...entity, offset, length }] : [];
    });
    if (part) parts.push({ text: part, entities: inside });
    start = end;
  }
  return parts;
}
