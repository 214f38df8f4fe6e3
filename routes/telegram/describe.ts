import type { Message } from "@grammyjs/types";
import { textOf } from "./addressing.ts";

/** A message's own content in words, without downloading anything. Empty for a service message. */
export function describe(message: Message): string {
  const kind = (["photo", "voice", "audio", "video", "sticker", "document"] as const).find(
    (key) => message[key],
  );
  return [kind && `[${kind}]`, textOf(message)].filter(Boolean).join(" ");
}
