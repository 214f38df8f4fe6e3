import { toFile } from "openai";
import type { Endpoint } from "../../agent/endpoint.ts";
import { estimateTokens } from "../../agent/text.ts";
import { callService } from "./service.ts";

const TIMEOUT_MS = 180_000;
/** For services that bill by time. */
const TOKENS_PER_SECOND = 10;
const BYTES_PER_SECOND = 8000;

/** Services judge a recording by its extension, and refuse Telegram's own `.oga`. */
const MARKS = {
  ogg: /^OggS/,
  wav: /^RIFF.{4}WAVE/s,
  flac: /^fLaC/,
  m4a: /^.{4}ftypM4A/s,
  mp4: /^.{4}ftyp/s,
  webm: /^.E\xdf\xa3/s,
  mp3: /^(ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/,
};

/** The extension of a recording's format, if it is one that transcription takes. */
export function audioType(bytes: Buffer): string | undefined {
  const head = bytes.toString("latin1", 0, 12);
  return Object.entries(MARKS).find(([, mark]) => mark.test(head))?.[0];
}

export async function transcribe(
  endpoint: Endpoint,
  { bytes, seconds = bytes.length / BYTES_PER_SECOND }: { bytes: Buffer; seconds?: number },
  signal: AbortSignal,
): Promise<{ text: string; tokens: number }> {
  const file = await toFile(bytes, `voice.${audioType(bytes) ?? "ogg"}`);
  const { text, usage } = await callService(endpoint, { signal, timeoutMs: TIMEOUT_MS }, (client, options) =>
    client.audio.transcriptions.create({ file, model: endpoint.model, response_format: "json" }, options),
  );
  // The duration in a message is the sender's claim, so the service's own count comes first.
  const timed = Math.ceil((usage?.type === "duration" ? usage.seconds : seconds) * TOKENS_PER_SECOND);
  return {
    text: text.trim(),
    tokens: usage?.type === "tokens" ? usage.total_tokens : timed + estimateTokens(text),
  };
}
