/** A scope's id, or whatever else tells apart those who take turns. */
type Chat = number | string;

/** Shares something scarce between chats, which take turns at it. */
export interface Turnstile {
  /** Waits for the chat's turn. A weight above the capacity has it all to itself. */
  enter(chat: Chat, weight: number, signal?: AbortSignal): Promise<Disposable>;
}

export interface TurnstileLimits {
  capacity: number;
  /** A chat that holds something gets more only within this. */
  perChat: number;
}

interface Waiter {
  weight: number;
  admit(): void;
}

export function createTurnstile({ capacity, perChat }: TurnstileLimits): Turnstile {
  /** In the order in which chats are served. */
  const queues = new Map<Chat, Waiter[]>();
  const heldBy = new Map<Chat, number>();
  let held = 0;

  function hold(chat: Chat, change: number): void {
    held += change;
    const own = (heldBy.get(chat) ?? 0) + change;
    if (own > 0) heldBy.set(chat, own);
    else heldBy.delete(chat);
    // A chat that has had its turn goes to the back.
    const queue = queues.get(chat);
    queues.delete(chat);
    if (queue?.length) queues.set(chat, queue);
  }

  function admitWaiting(): void {
    for (const [chat, queue] of queues) {
      const next = queue[0]!;
      const own = heldBy.get(chat);
      if (own && own + next.weight > perChat) continue;
      // Nobody passes one who waits for room, or the heavy would wait for ever.
      if (held + next.weight > capacity) return;
      queue.shift();
      hold(chat, next.weight);
      next.admit();
    }
  }

  function passFor(chat: Chat, weight: number): Disposable {
    const pass = new DisposableStack();
    pass.defer(() => {
      hold(chat, -weight);
      admitWaiting();
    });
    return pass;
  }

  return {
    enter(chat, wanted, signal) {
      return new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const weight = Math.min(Math.ceil(wanted), capacity);
        const queue = queues.get(chat) ?? [];
        const waiter: Waiter = {
          weight,
          admit() {
            signal?.removeEventListener("abort", leave);
            resolve(passFor(chat, weight));
          },
        };
        function leave(): void {
          queue.splice(queue.indexOf(waiter), 1);
          if (queue.length === 0) queues.delete(chat);
          reject(signal!.reason);
          admitWaiting();
        }
        signal?.addEventListener("abort", leave, { once: true });
        queue.push(waiter);
        queues.set(chat, queue);
        admitWaiting();
      });
    },
  };
}
