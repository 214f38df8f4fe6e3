const KEPT_BYTES = 6000;

/** The head and tail of a stream of any length. */
export class Output {
  total = 0;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);

  add(chunk: Buffer): void {
    this.total += chunk.length;
    if (this.#head.length < KEPT_BYTES)
      this.#head = Buffer.concat([this.#head, chunk]).subarray(0, KEPT_BYTES);
    this.#tail = Buffer.concat([this.#tail, chunk]).subarray(-2 * KEPT_BYTES);
  }

  /** Takes off the end of the stream, where that is ASCII text that matches. */
  takeEnding(pattern: RegExp): RegExpExecArray | null {
    const match = pattern.exec(this.#tail.subarray(-200).toString("latin1"));
    if (!match) return null;
    this.total -= match[0].length;
    this.#tail = this.#tail.subarray(0, -match[0].length);
    return match;
  }

  text(): string {
    if (this.total === this.#tail.length) return this.#tail.toString();
    const tail = this.#tail.subarray(-Math.min(KEPT_BYTES, this.total - KEPT_BYTES));
    const missing = this.total - KEPT_BYTES - tail.length;
    return `${this.#head.toString()}${missing ? `\n[… ${missing} bytes left out …]\n` : ""}${tail.toString()}`;
  }
}
