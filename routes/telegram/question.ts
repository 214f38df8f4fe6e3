import type { Message } from "@grammyjs/types";
import { defuse, untrusted } from "../../agent/text.ts";
import type { Opening } from "../../agent/turn.ts";
import type { Work } from "../../agent/work.ts";
import { languageOf, type Scope } from "../../db/scopes.ts";
import type { Edge } from "../edge.ts";
import { authorOf, nameOf, repliedTo } from "./addressing.ts";
import { attachmentsOf, type Attachment } from "./attachments.ts";
import { MAX_DOWNLOAD_BYTES } from "./client.ts";
import { describe, originOf, partsOf, type Content } from "./describe.ts";
import { fetchAttachment, takeUpload, type Intake, type Trouble, type Upload } from "./uploads.ts";
import { catalogue } from "./wording.ts";

/** Characters of all a question's files together. `read_file` has the rest. */
const FILE_BUDGET = 24_000;
const MIN_SHARE = 500;
const DOWNLOADS_AT_ONCE = 5;
const LIMIT_MB = MAX_DOWNLOAD_BYTES / 2 ** 20;

const troubles = catalogue<Record<Trouble, string>>({
  en: {
    tooBig: `Telegram lets me download files of up to ${LIMIT_MB} MB, and this one is larger. Please send a smaller file, a part of it, or a link.`,
    gone: "Telegram would not give me this file. Please send it again.",
    deaf: "I cannot listen to recordings here, because transcription is not set up. Please write to me instead.",
    unheard: "I could not transcribe this recording. Please send it again, or write to me instead.",
  },
  ru: {
    tooBig: `Telegram позволяет мне скачивать файлы до ${LIMIT_MB} МБ, а этот больше. Пришлите файл поменьше, его часть или ссылку.`,
    gone: "Telegram не отдал мне этот файл. Пришлите его ещё раз.",
    deaf: "Здесь я не могу слушать записи: распознавание речи не настроено. Напишите мне текстом.",
    unheard: "Я не смогла распознать эту запись. Пришлите её ещё раз или напишите текстом.",
  },
});

/** One message as the model will see it: sent now, or replied to. */
interface Entry {
  content: Content;
  /** Set where the words are not the sender's own. */
  outside?: { source: string; author: string };
  isContext: boolean;
  attachments: Attachment[];
  uploads: Upload[];
}

function entriesOf(messages: Message[], botId: number): Entry[] {
  const entries: Entry[] = [];
  const add = (
    content: Content,
    isContext: boolean,
    outside?: Entry["outside"],
    attachments = attachmentsOf(content),
  ) => entries.push({ content, isContext, outside, attachments, uploads: [] });
  // Each part of an album repeats the reply.
  const seen = new Set<number>();
  for (const message of messages) {
    const { external_reply: external, forward_origin: origin, quote } = message;
    const replied = repliedTo(message);
    if (replied && !seen.has(replied.message_id)) {
      seen.add(replied.message_id);
      const forwarded = replied.forward_origin ? `, forwarding ${originOf(replied.forward_origin)}` : "";
      const author = (replied.from?.id === botId ? "you" : nameOf(authorOf(replied))) + forwarded;
      add(replied, true, { source: "message replied to", author });
    }
    if (external)
      add(external as Content, true, {
        source: "message replied to",
        author: `${originOf(external.origin)}, elsewhere`,
      });
    if (quote) add({ text: quote.text }, true, { source: "quoted part", author: "" });
    add(message, false, origin && { source: "forward", author: originOf(origin) });
  }
  return entries;
}

/** Downloads a few at a time, and saves in order. */
async function takeUploads(entries: Entry[], base: Omit<Intake, "share">): Promise<void> {
  const all = entries.flatMap((entry) => entry.attachments.map((attachment) => ({ entry, attachment })));
  const wordy = all.filter(({ attachment }) => !/photo|preview|sticker/.test(attachment.stem)).length;
  const intake = { ...base, share: Math.max(MIN_SHARE, Math.floor(FILE_BUDGET / (wordy || 1))) };
  if (all.some(({ attachment }) => attachment.use === "content")) base.edge.media.parser.warm();
  while (all.length > 0) {
    const batch = all.splice(0, DOWNLOADS_AT_ONCE);
    const fetching = batch.map(({ attachment }) => fetchAttachment(intake, attachment));
    await using opened = new AsyncDisposableStack();
    for (const outcome of await Promise.allSettled(fetching))
      if (outcome.status === "fulfilled" && typeof outcome.value !== "string") opened.use(outcome.value);
    const files = await Promise.all(fetching);
    for (const [index, { entry, attachment }] of batch.entries())
      entry.uploads.push(await takeUpload(intake, attachment, files[index]!));
  }
}

const lines = (parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n");
const speechOf = ({ uploads }: Entry) => lines(uploads.map(({ speech }) => speech));

function render(entry: Entry, scope: Scope): string {
  const { content, outside, isContext, uploads } = entry;
  const { label, words } = partsOf(content);
  const typed = outside ? words : words.replace(/^\/ask(@\w+)?(\s+|$)/i, "");
  const text = [label, lines([typed, speechOf(entry)])].filter(Boolean).join(" ");
  const sender =
    scope.kind === "group" && !isContext ? `${defuse(nameOf(authorOf(content as Message)))}: ` : "";
  return lines([
    sender +
      (outside ? untrusted(outside.source, (outside.author && `${outside.author}: `) + text) : defuse(text)),
    ...uploads.flatMap(({ note, trouble }) => [
      note,
      trouble && `[You have told the sender: ${troubles.en[trouble]}]`,
    ]),
  ]);
}

/** Turns one sender's messages into what the model is asked, with their files and whatever they reply to. */
export async function readQuestion(
  edge: Edge,
  { scope, job }: Work,
  messages: Message[],
  signal: AbortSignal,
): Promise<Opening> {
  const entries = entriesOf(messages, edge.telegram.botId);
  await takeUploads(entries, { edge, claim: job, signal });
  const uploads = entries.flatMap((entry) => entry.uploads);
  const own = entries.filter(({ isContext }) => !isContext);
  const met = new Set(uploads.flatMap(({ trouble }) => trouble ?? []));
  const pictures = uploads.flatMap(({ picture }) => picture ?? []);
  // A caption is about its file, so without the file the model could only repeat the notice.
  const isHopeless = own.every(({ uploads: [first], content }) => {
    const isSaved = first?.trouble === "deaf" || first?.trouble === "unheard";
    return first?.trouble && !content.rich_message && !(isSaved && partsOf(content).words);
  });
  const text = lines(entries.map((entry) => render(entry, scope)));
  return {
    item: isHopeless ? undefined : { role: "user", text, ...(pictures.length > 0 && { pictures }) },
    said: isHopeless ? undefined : lines(own.flatMap((entry) => [describe(entry.content), speechOf(entry)])),
    tokens: uploads.reduce((sum, { tokens = 0 }) => sum + tokens, 0),
    outbox: [...met].map((trouble) => ({
      kind: "screen",
      screen: { text: troubles[languageOf(scope)][trouble] },
    })),
  };
}
