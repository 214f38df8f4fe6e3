/** The room that history has in a turn's requests. It only shrinks, as the model's context proves smaller. */

const MIN_HISTORY_TOKENS = 500;
const MAX_REPLY_TOKENS = 8192;
/** A suspicion may be wrong, so it never has a conversation summarised to less than this. */
const MIN_SUSPECTED_TOKENS = 4000;

export class Budget {
  historyTokens: number;
  /** The room for which the conversation is to be summarised, so that later turns fit at once. */
  summaryTokens: number;
  /** The last resort: no pictures, and no tool but `send_message`. */
  isBare = false;
  #fixedTokens: number;

  /** `fixedTokens` is what the instructions and tools take of `requestTokens`. */
  constructor(requestTokens: number, fixedTokens: number) {
    this.#fixedTokens = fixedTokens;
    this.historyTokens = Math.max(MIN_HISTORY_TOKENS, requestTokens - fixedTokens);
    this.summaryTokens = this.historyTokens;
  }

  /** Keeps within a context of this size, which must also hold the reply. */
  fit(contextSize: number): void {
    const replyTokens = Math.min(contextSize / 5, MAX_REPLY_TOKENS);
    this.#limit(contextSize - replyTokens - this.#fixedTokens);
  }

  /** A request with `usedTokens` of history was too long. Returns whether the next can be shorter. */
  shrink(usedTokens: number, contextSize: number): boolean {
    const tooMany = Math.min(usedTokens, this.historyTokens);
    if (tooMany <= MIN_HISTORY_TOKENS) {
      const wasBare = this.isBare;
      this.isBare = true;
      return !wasBare;
    }
    this.fit(contextSize);
    if (this.historyTokens >= tooMany) this.#limit(tooMany / 2);
    return true;
  }

  /** The request failed, perhaps for its length. Returns whether a shorter one is worth trying. */
  shrinkOnSuspicion(usedTokens: number, mayPass: boolean): boolean {
    const tooMany = Math.min(usedTokens, this.historyTokens);
    if (tooMany <= 2 * MIN_HISTORY_TOKENS) return false;
    this.historyTokens = Math.floor(tooMany / 3);
    // A shorter request may work only because an outage has ended, which is no reason for a summary.
    if (!mayPass)
      this.summaryTokens = Math.min(this.summaryTokens, Math.max(MIN_SUSPECTED_TOKENS, this.historyTokens));
    return true;
  }

  #limit(tokens: number): void {
    const room = Math.max(MIN_HISTORY_TOKENS, Math.floor(tokens));
    this.historyTokens = Math.min(this.historyTokens, room);
    this.summaryTokens = Math.min(this.summaryTokens, room);
  }
}
