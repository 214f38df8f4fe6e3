/** Which files a message carries, and what to do with each. */
import type { PhotoSize, Voice } from "@grammyjs/types";
import type { Content } from "./describe.ts";
import { mediaBlocks } from "./rich.ts";

export interface Attachment {
  file: { file_id: string; file_size?: number; file_name?: string; duration?: number };
  /** `speech` is the sender talking; `audio` is any other recording; a `preview` stands for a moving picture. */
  use: "content" | "speech" | "audio" | "preview";
  /** For a file without a name of its own. */
  stem: string;
  extension: string;
}

const MAX_PER_MESSAGE = 10;

function previewOf({ thumbnail }: { thumbnail?: PhotoSize }): Attachment[] {
  return thumbnail ? [{ file: thumbnail, use: "preview", stem: "preview", extension: "jpg" }] : [];
}

function ownAttachments(message: Content & { voice_note?: Voice }): Attachment[] {
  const { sticker, audio, document, video_note: note } = message;
  const one = (file: Attachment["file"], use: Attachment["use"], stem: string, extension: string) => [
    { file, use, stem, extension },
  ];
  const photo = (message.photo ?? message.live_photo?.photo)?.reduce((a, b) => (b.width >= a.width ? b : a));
  const video = message.animation ?? message.video;
  const voice = message.voice ?? message.voice_note;
  if (photo) return one(photo, "content", "photo", "jpg");
  if (sticker?.is_animated || sticker?.is_video) return previewOf(sticker);
  if (sticker) return one(sticker, "content", "sticker", "webp");
  if (video) return [...one(video, "content", "video", "mp4"), ...previewOf(video)];
  if (note) return [...one(note, "speech", "video-note", "mp4"), ...previewOf(note)];
  if (voice) return one(voice, "speech", "voice", "ogg");
  if (audio) return one(audio, "audio", "audio", "mp3");
  if (!document) return [];
  return one(document, document.mime_type?.startsWith("audio/") ? "audio" : "content", "file", "bin");
}

export function attachmentsOf(message: Content): Attachment[] {
  return [message, ...mediaBlocks(message.rich_message)].flatMap(ownAttachments).slice(0, MAX_PER_MESSAGE);
}
