/** Bringing one attachment into the workspace, and into words or a picture for the model. */
import { hash } from "node:crypto";
import { classify } from "../../agent/model-error.ts";
import { defuse, untrusted } from "../../agent/text.ts";
import { ToolError } from "../../agent/tool.ts";
import { pictureType } from "../../tools/documents/picture.ts";
import { audioType, transcribe } from "../../tools/media/transcribe.ts";
import { page } from "../../tools/paging.ts";
import type { Edge } from "../edge.ts";
import type { Attachment } from "./attachments.ts";
import { MAX_DOWNLOAD_BYTES, TelegramRefusal } from "./client.ts";

/** Why an attachment is of no use at all, which Skye says itself. */
export type Trouble = "tooBig" | "gone" | "deaf" | "unheard";

export interface Upload {
  /** For the model, and safe to show as it is. */
  note?: string;
  /** What the speaker of a voice or video note said. Not marked yet, since that depends on who spoke. */
  speech?: string;
  picture?: string;
  tokens?: number;
  trouble?: Trouble;
}

export interface Intake {
  edge: Edge;
  scopeId: number;
  /** How many characters of one file go into the question. */
  share: number;
  signal: AbortSignal;
}

/** An outage is thrown, so that the job is tried again. */
export async function fetchAttachment(
  { edge, signal }: Intake,
  { file }: Attachment,
): Promise<Buffer | Trouble> {
  if ((file.file_size ?? 0) > MAX_DOWNLOAD_BYTES) return "tooBig";
  try {
    return await edge.telegram.download(file.file_id, signal);
  } catch (error) {
    if (!(error instanceof TelegramRefusal)) throw error;
    return error.says(/too big/i) ? "tooBig" : "gone";
  }
}

const reasonOf = (error: unknown) => (error instanceof ToolError ? error.message : Promise.reject(error));

/** A reply to a file, or a second try at a job, finds the file there already and makes no copy. */
async function store(
  { edge, scopeId }: Intake,
  name: string,
  bytes: Buffer,
): Promise<{ path?: string; note: string }> {
  const { workspaces } = edge;
  const present = name.includes("/")
    ? null
    : await workspaces.read(scopeId, name, bytes.length).catch(() => null);
  try {
    const path = present?.equals(bytes) ? `/workspace/${name}` : await workspaces.save(scopeId, name, bytes);
    return { path, note: `[Saved as ${defuse(path)}]` };
  } catch (error) {
    return { note: `[Not saved. ${defuse(await reasonOf(error))}]` };
  }
}

async function hear(intake: Intake, { file, use }: Attachment, name: string, bytes: Buffer): Promise<Upload> {
  const { edge, signal, share } = intake;
  const endpoint = edge.settings.media.transcribe;
  if (!endpoint) return { trouble: "deaf" };
  const heard = await transcribe(endpoint, { bytes, seconds: file.duration }, signal).catch(
    (error: unknown) => {
      signal.throwIfAborted();
      edge.log.warn({ err: classify(error) }, "transcription failed");
    },
  );
  if (!heard) return { trouble: "unheard" };
  const { text, tokens } = heard;
  if (!text) return { tokens, note: "[No words could be heard.]" };
  if (text.length <= share)
    return use === "speech" ? { tokens, speech: text } : { tokens, note: untrusted("transcript", text) };
  const { note } = await store(intake, `${name}.txt`, Buffer.from(text));
  return { tokens, note: `[Its transcript, for read_file:] ${note}\n${page("transcript", text, 0, share)}` };
}

async function look({ edge, scopeId, signal, share }: Intake, bytes: Buffer, path?: string): Promise<Upload> {
  if (bytes.length === 0) return { note: "[The file is empty.]" };
  try {
    const content = await edge.media.read(scopeId, bytes, signal);
    if (content.kind === "text") return { note: page("file", content.text, 0, share) };
    if (content.kind === "other") return { note: `[A binary file of ${bytes.length} bytes.]` };
    return path ? { picture: path } : { note: "[So you cannot see it.]" };
  } catch (error) {
    return { note: `[Not read. ${await reasonOf(error)}]` };
  }
}

export async function takeUpload(
  intake: Intake,
  attachment: Attachment,
  bytes: Buffer | Trouble,
): Promise<Upload> {
  const { file, use, stem, extension } = attachment;
  if (typeof bytes === "string") return use === "preview" ? {} : { trouble: bytes };
  const name =
    file.file_name || `${stem}-${hash("sha256", bytes).slice(0, 6)}.${pictureType(bytes) ?? extension}`;
  const { path, note } = await store(intake, name, bytes);
  const isAudible = use === "speech" || (use === "audio" && audioType(bytes));
  const upload = await (isAudible ? hear(intake, attachment, name, bytes) : look(intake, bytes, path));
  return { ...upload, note: [note, upload.note].filter(Boolean).join("\n") };
}
