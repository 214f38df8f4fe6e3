/** Stand-ins for picture, speech and transcription endpoints, which refuse what the real ones refuse. */
import { readFileSync } from "node:fs";
import sharp from "sharp";
import { API_KEY } from "./model.ts";
import { sendJson } from "./util.ts";

export const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));

export const plainPicture = (width, height, background = "red") =>
  sharp({ create: { width, height, channels: 3, background } });

/** The pictures in a chat request, in order. */
export const picturesIn = ({ body }) =>
  body.messages
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .flatMap(({ image_url }) => (image_url ? Buffer.from(image_url.url.split(",")[1], "base64") : []));

/** A second of 16-bit mono samples at 24 kHz. */
const SAMPLES = Buffer.alloc(48_000, 7);

/** A second of stereo at 44.1 kHz, with the unknown lengths of a streamed file. */
function wav() {
  const header = Buffer.from(`RIFF????WAVEfmt ${"\0".repeat(20)}data????`.replaceAll("?", "\xff"), "latin1");
  header.writeUInt32LE(16, 16);
  header.writeUInt16LE(1, 20);
  header.writeUInt16LE(2, 22);
  header.writeUInt32LE(44_100, 24);
  header.writeUInt32LE(176_400, 28);
  header.writeUInt16LE(4, 32);
  header.writeUInt16LE(16, 34);
  return Buffer.concat([header, Buffer.alloc(176_400, 7)]);
}

function streamedSamples() {
  const event = (part) =>
    `data: ${JSON.stringify({ choices: [{ delta: { audio: { data: part.toString("base64") } } }] })}\n\n`;
  return `${event(SAMPLES.subarray(0, 1000))}${event(SAMPLES.subarray(1000))}data: [DONE]\n\n`;
}

const refuse = (message, status = 400) => ({ status, body: { error: { message } } });
const unknownIn = (fields, known) => {
  const name = Object.keys(fields).find((field) => !known.includes(field));
  return name && refuse(`Unknown parameter: '${name}'.`);
};

/** Adds the endpoints to the model's stand-in. Tests steer them through the fields of the result. */
export async function serveMedia(model) {
  const png = await plainPicture(64, 64, "blue").png().toBuffer();
  const media = {
    png,
    /** `{ path, fields }` for each request. */
    requests: [],
    /** `{ status, body }` to answer with while set. */
    failure: undefined,
    transcript: "what is the weather",
    /** The formats that `/audio/speech` offers. */
    formats: ["opus"],
    style: "openai",
    picture: { b64_json: png.toString("base64") },
  };
  const drawn = () => ({ body: { data: [media.picture], usage: { total_tokens: 4321 } } });
  const onlyFor = (style, answer) => (fields) =>
    media.style === style ? answer(fields) : refuse("Not found", 404);

  const answers = {
    "/audio/transcriptions": (fields) =>
      unknownIn(fields, ["file", "model", "response_format"]) ??
      (/\.(flac|mp3|mp4|mpeg|mpga|m4a|ogg|wav|webm)$/.test(fields.file[0].name)
        ? { body: { text: media.transcript, usage: { type: "tokens", total_tokens: 777 } } }
        : refuse("Unsupported file format")),
    "/audio/speech": ({ input, voice, response_format }) => {
      if (!voice || !input || input.length > 4096) return refuse("Bad input");
      if (!media.formats.includes(response_format)) return refuse("Unsupported response_format");
      return { bytes: { opus: fixture("voice.ogg"), wav: wav(), pcm: SAMPLES }[response_format] };
    },
    "/audio-chat/chat/completions": ({ modalities, audio, stream }) =>
      modalities?.includes("audio") && audio?.voice && audio.format === "opus" && !stream
        ? { body: { choices: [{ message: { audio: { data: fixture("voice.ogg").toString("base64") } } }] } }
        : refuse("This model requires audio output"),
    "/audio-stream/chat/completions": ({ audio, stream }) =>
      stream && audio?.format === "pcm16"
        ? { bytes: streamedSamples(), type: "text/event-stream" }
        : refuse("Audio output requires stream: true"),
    "/images/generations": onlyFor(
      "openai",
      (fields) => unknownIn(fields, ["model", "prompt", "size"]) ?? drawn(),
    ),
    "/images/edits": onlyFor("openai", (fields) =>
      (fields.image ?? fields["image[]"]).every(({ type }) => /^image\/(png|jpeg|webp)$/.test(type))
        ? drawn()
        : refuse("Unsupported mimetype"),
    ),
    "/images": onlyFor("openrouter", ({ input_references = [] }) =>
      input_references.every(({ image_url }) => image_url.url.startsWith("data:image/"))
        ? drawn()
        : refuse("Bad reference"),
    ),
  };

  async function fieldsOf({ headers }, body) {
    if (headers["content-type"].includes("json")) return JSON.parse(body);
    const form = await new Response(body, {
      headers: { "content-type": headers["content-type"] },
    }).formData();
    return Object.fromEntries([...form.keys()].map((name) => [name, form.getAll(name)]));
  }

  for (const [path, answer] of Object.entries(answers)) {
    model.routes[`/v1${path}`] = async (request, response, raw) => {
      const fields = await fieldsOf(request, raw);
      media.requests.push({ path, fields });
      const isKnown = request.headers.authorization === `Bearer ${API_KEY}`;
      const {
        status = 200,
        body,
        bytes,
        type = "application/octet-stream",
      } = isKnown ? (media.failure ?? answer(fields)) : refuse("Bad key", 401);
      if (bytes) response.writeHead(200, { "content-type": type }).end(bytes);
      else sendJson(response, status, body);
    };
  }
  return media;
}
