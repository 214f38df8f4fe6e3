import type { Message } from "@grammyjs/types";
import { defuse, untrusted } from "../../agent/text.ts";
import type { Opening } from "../../agent/turn.ts";
import type { Scope } from "../../db/scopes.ts";
import type { Edge } from "../edge.ts";
import { authorOf, nameOf, repliedTo } from "./addressing.ts";
import { describe } from "./describe.ts";

/** Turns one sender's messages into what the model is asked, with whatever they quote or reply to. */
export async function readQuestion(
  edge: Edge,
  scope: Scope,
  messages: Message[],
  _signal: AbortSignal,
): Promise<Opening> {
  const texts = messages.map((message) => {
    const replied = repliedTo(message);
    const author = replied && (replied.from?.id === edge.telegram.botId ? "you" : nameOf(authorOf(replied)));
    const own = describe(message).replace(/^\/ask(@\w+)?\s*/i, "");
    return [
      replied && untrusted("message replied to", `${author}: ${describe(replied)}`),
      message.quote && untrusted("quoted part", message.quote.text),
      (scope.kind === "group" ? `${defuse(nameOf(authorOf(message)))}: ` : "") +
        (message.forward_origin ? untrusted("forward", own) : defuse(own)),
    ];
  });
  return {
    item: { role: "user", text: texts.flat().filter(Boolean).join("\n") },
    said: messages.map(describe).join("\n"),
  };
}
