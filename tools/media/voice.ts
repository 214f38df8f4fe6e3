import type { Logger } from "pino";
import { z } from "zod";
import type { Endpoint } from "../../agent/endpoint.ts";
import { classify } from "../../agent/model-error.ts";
import { defineTool, type Tool, type ToolContext } from "../../agent/tool.ts";
import type { Parcel } from "../../db/outbox.ts";
import { dataOf } from "../../lib/file-data.ts";
import type { Turnstile } from "../../lib/turnstile.ts";
import type { Parser } from "../documents/parser.ts";
import type { OutgoingFiles } from "../outgoing-files.ts";
import { finalFlag } from "../sending.ts";
import { createSpeaker } from "./speech.ts";

/** About two minutes of speech, and within every service's limit. */
const NOTE_LENGTH = 2000;
const MAX_NOTES = 6;
const MAX_TEXT_LENGTH = 200_000;
const SENT_AS_TEXT = "Sent, as text where it could not be spoken.";

/** Where the first note ends: after a sentence if one is near, else after a word. */
function noteEnd(text: string): number {
  if (text.length <= NOTE_LENGTH) return text.length;
  const head = text.slice(0, NOTE_LENGTH);
  const ends = [/^.*([.!?…]\s|[\n。！？])/su, /^.*\s/su].map(
    (pattern) => pattern.exec(head)?.[0].length ?? 0,
  );
  return ends.find((end) => end > NOTE_LENGTH / 2) ?? head.replace(/\p{Cs}$/u, "").length;
}

export function voiceTool(
  endpoint: Endpoint,
  voice: string,
  needs: { parser: Parser; outgoing: OutgoingFiles; serviceCalls: Turnstile; log: Logger },
): Tool {
  const speak = createSpeaker(endpoint, voice);
  const written = (text: string): Parcel => ({ kind: "markdown", text, noPreview: true });

  async function record(text: string, { scope, claim, signal }: ToolContext): Promise<[Parcel, number]> {
    using _turn = await needs.serviceCalls.enter(scope.id, 1, signal);
    let spent = 0;
    try {
      const { type, bytes: audio, tokens } = await speak(text, signal);
      spent = tokens;
      const encoding = { task: "encodeMp3", data: dataOf(audio) } as const;
      const bytes = type === "raw" ? await needs.parser.run(scope.id, encoding, signal) : audio;
      const fileId = await needs.outgoing.store(claim, dataOf(bytes), signal);
      const name = type === "ogg" ? "voice.ogg" : "voice.mp3";
      return [{ kind: "file", as: "voice", name, fileId, fallback: text }, spent];
    } catch (error) {
      signal.throwIfAborted();
      needs.log.warn({ err: classify(error) }, "speech failed");
      return [written(text), spent];
    }
  }

  return defineTool({
    name: "send_voice",
    description: "Send a voice note, when asked to speak. Plain words, no Markdown.",
    effect: "send",
    paid: true,
    schema: z.object({ text: z.string().trim().min(1).max(MAX_TEXT_LENGTH), final: finalFlag.optional() }),
    async run({ text }, context) {
      // The speech may have been paid for, and is not bought again.
      if (context.wasInterrupted) return { text: SENT_AS_TEXT, outbox: [written(text)], said: text };
      const notes: string[] = [];
      let rest = text;
      while (rest && notes.length < MAX_NOTES) {
        const end = noteEnd(rest);
        notes.push(rest.slice(0, end).trim());
        rest = rest.slice(end).trim();
      }
      const recorded = await Promise.all(notes.map((note) => record(note, context)));
      const outbox = [...recorded.map(([parcel]) => parcel), ...(rest ? [written(rest)] : [])];
      return {
        text: outbox.every(({ kind }) => kind === "file") ? "Sent." : SENT_AS_TEXT,
        outbox,
        said: text,
        tokens: recorded.reduce((sum, [, tokens]) => sum + tokens, 0),
      };
    },
  });
}
