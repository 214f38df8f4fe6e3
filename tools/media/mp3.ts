import { Fault } from "../../db/fault.ts";

/** What speech services mean by `pcm`. */
const RAW_FORMAT = { channels: 1, sampleRate: 24_000, start: 0 };

function wavFormat(bytes: Buffer): typeof RAW_FORMAT {
  const format = bytes.indexOf("fmt ");
  if (bytes.readUInt16LE(format + 22) !== 16) throw new Fault("The speech is not 16-bit audio.");
  return {
    channels: bytes.readUInt16LE(format + 10),
    sampleRate: bytes.readUInt32LE(format + 12),
    start: bytes.indexOf("data", format) + 8,
  };
}

/** WAV or raw samples, which Telegram does not play as a voice note, as mono MP3. */
export async function encodeMp3(bytes: Buffer): Promise<Buffer> {
  const { channels, sampleRate, start } =
    bytes.toString("latin1", 0, 4) === "RIFF" ? wavFormat(bytes) : RAW_FORMAT;
  const samples = new Float32Array(Math.floor((bytes.length - start) / 2 / channels)).map(
    (_, index) => bytes.readInt16LE(start + index * 2 * channels) / 2 ** 15,
  );
  const { createMp3Encoder } = await import("wasm-media-encoders");
  const encoder = await createMp3Encoder();
  encoder.configure({ channels: 1, sampleRate, bitrate: 64 });
  // The encoder reuses its buffer.
  const body = Buffer.from(encoder.encode([samples]));
  return Buffer.concat([body, encoder.finalize()]);
}
