/** Bringing one attachment into the workspace, and into words or a picture for the model. */
import { classify } from "../../agent/model-error.ts";
import { defuse, untrusted } from "../../agent/text.ts";
import { ToolError } from "../../agent/tool.ts";
import type { Claim } from "../../db/jobs.ts";
import { COPIES_IN_A_REQUEST } from "../../lib/byte-budget.ts";
import { dataOf, hashOf, headOf, readAll, type FileData, type OpenFile } from "../../lib/file-data.ts";
import { pictureType } from "../../tools/documents/picture.ts";
import { audioType, transcribe } from "../../tools/media/transcribe.ts";
import { page } from "../../tools/paging.ts";
import type { Edge } from "../edge.ts";
import type { Attachment } from "./attachments.ts";
import { MAX_DOWNLOAD_BYTES } from "./client.ts";
import { fetchFile } from "./downloads.ts";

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
  claim: Claim;
  /** How many characters of one file go into the question. */
  share: number;
  signal: AbortSignal;
}

/** The caller closes the file. A long outage is thrown, so that the job waits for its end. */
export async function fetchAttachment(
  { edge, claim, signal }: Intake,
  { file }: Attachment,
): Promise<OpenFile | Trouble> {
  if ((file.file_size ?? 0) > MAX_DOWNLOAD_BYTES) return "tooBig";
  return fetchFile(edge, claim.scope_id, file.file_id, signal);
}

async function reasonOf(error: unknown): Promise<string> {
  if (error instanceof ToolError) return error.message;
  throw error;
}

async function isPresent({ edge, claim }: Intake, name: string, data: FileData): Promise<boolean> {
  if (name.includes("/")) return false;
  await using present = await edge.workspaces.open(claim.scope_id, name, data.size).catch(() => null);
  return present?.size === data.size && (await hashOf(present)) === (await hashOf(data));
}

/** A file that is there already, such as one that is replied to, gets no second copy. */
async function store(intake: Intake, name: string, data: FileData): Promise<{ path?: string; note: string }> {
  try {
    const path = (await isPresent(intake, name, data))
      ? `/workspace/${name}`
      : await intake.edge.workspaces.save(intake.claim, name, data);
    return { path, note: `[Saved as ${defuse(path)}]` };
  } catch (error) {
    return { note: `[Not saved. ${defuse(await reasonOf(error))}]` };
  }
}

async function hear(
  intake: Intake,
  { file, use }: Attachment,
  name: string,
  data: FileData,
): Promise<Upload> {
  const { edge, claim, signal, share } = intake;
  const endpoint = edge.settings.media.transcribe;
  if (!endpoint) return { trouble: "deaf" };
  using _room = await edge.bytes.take(claim.scope_id, data.size * COPIES_IN_A_REQUEST, signal);
  const recording = { bytes: await readAll(data), seconds: file.duration };
  const heard = await transcribe(endpoint, recording, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    edge.log.warn({ err: classify(error) }, "transcription failed");
  });
  if (!heard) return { trouble: "unheard" };
  const { text, tokens } = heard;
  if (!text) return { tokens, note: "[No words could be heard.]" };
  if (text.length <= share)
    return use === "speech" ? { tokens, speech: text } : { tokens, note: untrusted("transcript", text) };
  const { note } = await store(intake, `${name}.txt`, dataOf(Buffer.from(text)));
  return { tokens, note: `[Its transcript, for read_file:] ${note}\n${page("transcript", text, 0, share)}` };
}

async function look({ edge, claim, signal, share }: Intake, data: FileData, path?: string): Promise<Upload> {
  if (data.size === 0) return { note: "[The file is empty.]" };
  try {
    // From the workspace where it can be, so that later reads find the result in the cache.
    await using stored = path ? await edge.workspaces.open(claim.scope_id, path, data.size) : undefined;
    const content = await edge.media.read(claim.scope_id, stored ?? data, signal);
    if (content.kind === "text") return { note: page("file", content.text, 0, share) };
    if (content.kind === "other") return { note: `[A binary file of ${data.size} bytes.]` };
    return path ? { picture: path } : { note: "[So you cannot see it.]" };
  } catch (error) {
    return { note: `[Not read. ${await reasonOf(error)}]` };
  }
}

export async function takeUpload(
  intake: Intake,
  attachment: Attachment,
  data: FileData | Trouble,
): Promise<Upload> {
  const { file, use, stem, extension } = attachment;
  if (typeof data === "string") return use === "preview" ? {} : { trouble: data };
  const head = await headOf(data);
  const name =
    file.file_name || `${stem}-${(await hashOf(data)).slice(0, 6)}.${pictureType(head) ?? extension}`;
  const { path, note } = await store(intake, name, data);
  const isAudible = use === "speech" || (use === "audio" && audioType(head));
  const upload = await (isAudible ? hear(intake, attachment, name, data) : look(intake, data, path));
  return { ...upload, note: [note, upload.note].filter(Boolean).join("\n") };
}
