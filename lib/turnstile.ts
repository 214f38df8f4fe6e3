import { LRUCache } from "lru-cache";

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

const REMEMBERED_CHATS = 1000;

/** Of those who wait, the chat whose last turn is the longest ago goes first. */
export function createTurnstile({ capacity, perChat }: TurnstileLimits): Turnstile {
  const queues = new Map<Chat, Waiter[]>();
  const heldBy = new Map<Chat, number>();
  const lastTurns = new LRUCache<Chat, number>({ max: REMEMBERED_CHATS });
  let held = 0;
  let turns = 0;

  function hold(chat: Chat, change: number): void {
    held += change;
    const own = (heldBy.get(chat) ?? 0) + change;
    if (own > 0) heldBy.set(chat, own);
    else heldBy.delete(chat);
    lastTurns.set(chat, ++turns);
  }

  function nextChat(): Chat | undefined {
    let next: { chat: Chat; lastTurn: number } | undefined;
    for (const [chat, queue] of queues) {
      const own = heldBy.get(chat);
      if (own && own + queue[0]!.weight > perChat) continue;
      const lastTurn = lastTurns.peek(chat) ?? 0;
      if (!next || lastTurn < next.lastTurn) next = { chat, lastTurn };
    }
    return next?.chat;
  }

  function admitWaiting(): void {
    for (let chat = nextChat(); chat !== undefined; chat = nextChat()) {
      const queue = queues.get(chat)!;
      // Nobody slips past one who waits for room, or the heavy would wait for ever.
      if (held + queue[0]!.weight > capacity) return;
      const waiter = queue.shift()!;
      if (queue.length === 0) queues.delete(chat);
      hold(chat, waiter.weight);
      waiter.admit();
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
