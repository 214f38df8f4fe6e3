/**
 * A crash cuts short every running job, and nobody knows which one caused it. So jobs that have been cut short
 * twice run a few at a time, and after a third time one at a time. Only the cause then uses up its tries.
 */
import { createTurnstile } from "../lib/turnstile.ts";

export interface Suspects {
  /** Puts the chat's job in line. The chat is woken when it may run. */
  line(scopeId: number, attempts: number): void;
  /** Hands over the chat's leave to run such a job, if it has been given. */
  passOf(scopeId: number): Disposable | undefined;
}

/** A job with no more unfinished tries than this runs like any other. */
export const TRUSTED_ATTEMPTS = 1;
const FEW = 8;

export function createSuspects(wake: (scopeId: number) => void): Suspects {
  const places = createTurnstile({ capacity: FEW, perChat: FEW });
  /** Undefined while the chat waits. It waits outside its lane, so that other chats can use that. */
  const passes = new Map<number, Disposable | undefined>();
  return {
    line(scopeId, attempts) {
      if (passes.has(scopeId)) return;
      passes.set(scopeId, undefined);
      void places.enter(scopeId, attempts > TRUSTED_ATTEMPTS + 1 ? FEW : 1).then((pass) => {
        passes.set(scopeId, pass);
        wake(scopeId);
      });
    },
    passOf(scopeId) {
      const pass = passes.get(scopeId);
      if (pass) passes.delete(scopeId);
      return pass;
    },
  };
}
