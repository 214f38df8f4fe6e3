import type { Message, MessageOrigin } from "@grammyjs/types";
import { shorten } from "../../agent/text.ts";
import { nameOf } from "./addressing.ts";
import { flatten, linkSuffix } from "./rich.ts";

/** A message, or as much of one as a reply from another chat shows. */
export type Content = Partial<Message>;

const label = (kind: string, ...details: (string | number | false | undefined)[]) => {
  const known = details.filter(Boolean).join(", ");
  return `[${kind}${known && `: ${known}`}]`;
};

/** Order matters: an animation is also a document, and a venue also a location. */
function labelOf(message: Content): string | undefined {
  const { sticker, audio, document, venue, location, contact, poll, checklist, dice, game, invoice } =
    message;
  if (message.photo || message.live_photo) return label("photo");
  if (message.animation) return label("GIF");
  if (message.video) return label("video");
  if (message.video_note) return label("video note");
  if (message.voice) return label("voice note");
  if (sticker) return label("sticker", sticker.emoji);
  if (audio) return label("audio", audio.performer, audio.title ?? audio.file_name);
  if (document) return label("file", shorten(document.file_name ?? "", 200));
  if (venue)
    return label(
      "place",
      venue.title,
      venue.address,
      `${venue.location.latitude}, ${venue.location.longitude}`,
    );
  if (location) return label("location", `${location.latitude}, ${location.longitude}`);
  if (contact)
    return label("contact", [contact.first_name, contact.last_name].join(" ").trim(), contact.phone_number);
  if (poll) {
    const options = poll.options.map(({ text, voter_count }) => `- ${text} (votes: ${voter_count})`);
    return [label(poll.type === "quiz" ? "quiz" : "poll", poll.question, poll.description), ...options].join(
      "\n",
    );
  }
  if (checklist) {
    const tasks = checklist.tasks.map((task) => `- [${task.completion_date ? "x" : " "}] ${task.text}`);
    return [label("checklist", checklist.title), ...tasks].join("\n");
  }
  if (dice) return label("dice", dice.emoji, dice.value);
  if (game) return label("game", game.title, game.description);
  if (invoice) return label("invoice", invoice.title, invoice.description);
  if (message.giveaway || message.giveaway_winners) return label("giveaway");
  if (message.story) return label("story, which bots cannot open");
  if (message.paid_media) return label("paid media, which bots cannot open");
}

/** The text, with the addresses that hide behind its links. */
function wordsOf(message: Content): string {
  if (message.rich_message) return flatten(message.rich_message) || label("empty message");
  const text = message.text ?? message.caption ?? "";
  let words = "";
  let done = 0;
  for (const entity of message.entities ?? message.caption_entities ?? []) {
    const end = entity.offset + entity.length;
    if (entity.type !== "text_link" || end < done) continue;
    words += text.slice(done, end) + linkSuffix(entity.url);
    done = end;
  }
  return words + text.slice(done);
}

/** What a message holds besides its words, and the words. */
export function partsOf(message: Content): { label?: string; words: string } {
  return { label: labelOf(message), words: wordsOf(message) };
}

/** A message's own content in words, without downloading anything. Empty for a service message. */
export function describe(message: Content): string {
  return [labelOf(message), wordsOf(message)].filter(Boolean).join(" ");
}

export function originOf(origin: MessageOrigin): string {
  if (origin.type === "hidden_user") return shorten(origin.sender_user_name, 64);
  return nameOf(
    origin.type === "user" ? origin.sender_user : origin.type === "chat" ? origin.sender_chat : origin.chat,
  );
}
