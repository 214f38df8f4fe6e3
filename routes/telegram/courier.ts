/** Sending one outbox item, and acting on each way in which Telegram can refuse it. */
import { setTimeout as sleep } from "node:timers/promises";
import { notice } from "../../db/notices.ts";
import {
  enqueue,
  markDelivered,
  markPartsSent,
  markUndeliverable,
  replaceDelivery,
} from "../../db/outbox.ts";
import type { Delivery, Outgoing } from "../../db/outbox.ts";
import { moveGroup, updateScope } from "../../db/scopes.ts";
import { MIB } from "../../lib/byte-budget.ts";
import type { Edge } from "../edge.ts";
import { TelegramRefusal, type Address } from "./client.ts";
import { compose, type Part } from "./compose.ts";
import { delayNotice, refusalNotice } from "./delivery-notices.ts";
import type { Pacer } from "./pacer.ts";
import { splitStyled } from "./split.ts";

export interface Leading {
  signal: AbortSignal;
  isAlive(): boolean;
}

export interface Courier {
  /** Moves one item on: `settled` once it has left the queue. If it throws, the item is tried again later. */
  deliver(delivery: Delivery, leader: Leading): Promise<"settled" | "again">;
  /** Tells the chat that the item is held up. If that fails too, the fault is Telegram's and not the item's. */
  announceDelay(delivery: Delivery, leader: Leading): Promise<void>;
}

const RECORD_TRIES = 40;
const CLOSED_CHAT =
  /chat not found|not enough rights to send text|have no rights to send|CHAT_WRITE_FORBIDDEN/i;

/** What to send in place of a file that was refused. */
function substitute(item: Extract<Outgoing, { kind: "file" }>): Outgoing {
  if (item.fallback) return { kind: "markdown", text: item.fallback, noPreview: true };
  return item.as === "document" ? notice("fileNotSent", { name: item.name }) : { ...item, as: "document" };
}

/** A send that goes unrecorded is repeated, so this gives up only once another leader may have done that. */
async function record<T>(leading: AbortSignal, write: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await write();
    } catch (error) {
      if (tries >= RECORD_TRIES && leading.aborted) throw error;
      await sleep(250);
    }
  }
}

export function createCourier(
  edge: Pick<Edge, "db" | "log" | "vault" | "telegram" | "bytes" | "outgoing">,
  pace: Pacer,
): Courier {
  const { db, telegram } = edge;

  async function call(part: Part, to: Address, delivery: Delivery): Promise<unknown> {
    if (part.kind === "delete") {
      return telegram.call("deleteMessage", { chat_id: to.chat_id, message_id: part.messageId });
    }
    if (part.kind === "file") {
      const { scope_id, file_id, file_size } = delivery;
      const file = { id: file_id!, size: file_size! };
      using _share = await edge.bytes.take(scope_id, MIB);
      const chunks = edge.outgoing.chunksOf(scope_id, file);
      return await telegram.upload(to, { as: part.as, name: part.name, size: file.size, chunks });
    }
    const content = {
      text: part.styled.text,
      entities: part.styled.entities.length > 0 ? part.styled.entities : undefined,
      reply_markup: part.keyboard,
      link_preview_options: part.preview ? undefined : { is_disabled: true },
    };
    return part.edit
      ? telegram.call("editMessageText", { chat_id: to.chat_id, message_id: part.edit, ...content })
      : telegram.call("sendMessage", { ...to, ...content });
  }

  /** Sends a part, in a plainer form where Telegram objects to the form. */
  async function send(part: Part, to: Address, delivery: Delivery): Promise<unknown> {
    try {
      return await call(part, to, delivery);
    } catch (error) {
      if (!(error instanceof TelegramRefusal) || error.status !== 400 || error.migrateToChatId) throw error;
      if (part.kind === "delete" || error.says(/not modified|text is empty|must be non-empty/i)) return;
      if (to.message_thread_id && error.says(/thread not found|TOPIC_(CLOSED|DELETED)/i)) {
        return send(part, { chat_id: to.chat_id }, delivery);
      }
      if (part.kind !== "text") throw error;
      const { styled } = part;
      if (part.edit) return send({ ...part, edit: undefined }, to, delivery);
      if (styled.entities.length > 0 && error.says(/entit|url/i)) {
        const links = styled.entities.flatMap((entity) => (entity.type === "text_link" ? [entity.url] : []));
        return sendSplit(part, { text: [styled.text, ...links].join("\n"), entities: [] });
      }
      if (styled.text.length < 200 || !error.says(/too.long/i)) throw error;
      return sendSplit(part, styled, Math.ceil(styled.text.length * 0.6));
    }

    async function sendSplit(whole: Part & { kind: "text" }, ...split: Parameters<typeof splitStyled>) {
      for (const styled of splitStyled(...split)) await send({ ...whole, styled }, to, delivery);
    }
  }

  async function refused(delivery: Delivery, error: TelegramRefusal): Promise<"settled" | "again"> {
    const { id, item, chat_id } = delivery;
    const { migrateToChatId } = error;
    if (migrateToChatId) {
      await db.transaction().execute((tx) => moveGroup(tx, chat_id, migrateToChatId));
      return "again";
    }
    // A revoked token is the operator's to mend, and the item can wait for that.
    if (error.status === 401 || error.status === 404) throw error;
    const isGone = error.status === 403 || error.says(CLOSED_CHAT);
    if (item.kind === "file" && !isGone) {
      await replaceDelivery(db, id, substitute(item));
      return "again";
    }
    edge.log.warn({ err: error, scope: delivery.scope_id }, "delivery given up");
    if (isGone) await updateScope(db, delivery.scope_id, { reachable: false });
    await db.transaction().execute(async (tx) => {
      await markUndeliverable(tx, id, error.message);
      // Only for the model's words. Where Skye's own are refused, so would this be.
      if (!isGone && item.kind === "markdown")
        await enqueue(tx, { scopeId: delivery.scope_id, topic: delivery.topic }, refusalNotice(delivery));
    });
    return "settled";
  }

  const deliver: Courier["deliver"] = async (delivery, leader) => {
    const { id, chat_id, topic, reply_to } = delivery;
    const parts = compose(edge.vault, delivery);
    for (let index = delivery.parts_sent; index < parts.length; index++) {
      await pace(chat_id, leader.signal);
      const quietMs = Math.max(telegram.quietForMs(chat_id), Number(delivery.quiet_until) - Date.now());
      if (quietMs > 0) return sleep(quietMs + 1, "again" as const, { signal: leader.signal });
      if (leader.signal.aborted || !leader.isAlive()) return "again";
      const to: Address = { chat_id, message_thread_id: topic || undefined };
      if (reply_to && index === 0)
        to.reply_parameters = { message_id: reply_to, allow_sending_without_reply: true };
      try {
        // Never aborted: a send that is cut short may have arrived, and would then be repeated.
        await send(parts[index]!, to, delivery);
      } catch (error) {
        if (error instanceof TelegramRefusal) return refused(delivery, error);
        throw error;
      }
      const isLast = index + 1 === parts.length;
      if (!isLast && !(await record(leader.signal, () => markPartsSent(db, id, index + 1)))) return "settled";
    }
    await record(leader.signal, () => markDelivered(db, delivery));
    // Should this fail, the janitor deletes them.
    if (delivery.file_id !== null) await edge.outgoing.clearAway(delivery.scope_id).catch(() => {});
    return "settled";
  };

  return {
    deliver,
    async announceDelay(delivery, leader) {
      const { chat_id, topic } = delivery;
      await pace(chat_id, leader.signal);
      for (const part of compose(edge.vault, delivery, delayNotice(delivery)))
        await send(part, { chat_id, message_thread_id: topic || undefined }, delivery);
    },
  };
}
