import type { MessageEntity } from "@grammyjs/types";

/** Text with Telegram entities, whose offsets count UTF-16 units. Nothing in it is parsed again. */
export interface Styled {
  text: string;
  entities: MessageEntity[];
}

export type Style =
  | { type: "bold" | "italic" | "strikethrough" | "code" | "blockquote" }
  | { type: "pre"; language?: string }
  | { type: "text_link"; url: string };

export class StyledBuilder {
  #text = "";
  #entities: MessageEntity[] = [];
  #latest = new Map<Style, MessageEntity>();
  #maxLength: number;

  /** Once it is past `maxLength`, it takes no more. */
  constructor(maxLength = Infinity) {
    this.#maxLength = maxLength;
  }

  /** Text that follows on in the very same style object extends its entity. */
  add(text: string, styles: Style[] = []): this {
    if (!text || this.isFull) return this;
    for (const style of styles) {
      const latest = this.#latest.get(style);
      if (latest && latest.offset + latest.length === this.#text.length) {
        latest.length += text.length;
      } else {
        const entity = { ...style, offset: this.#text.length, length: text.length };
        this.#entities.push(entity);
        this.#latest.set(style, entity);
      }
    }
    this.#text += text;
    return this;
  }

  get isEmpty(): boolean {
    return this.#text === "";
  }

  get isFull(): boolean {
    return this.#text.length > this.#maxLength;
  }

  build(): Styled {
    return { text: this.#text, entities: this.#entities };
  }
}
