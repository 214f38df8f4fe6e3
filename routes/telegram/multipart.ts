/** Uploading a file. telegraf's own upload reads a stream without pause, and so ends up holding all of it. */
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { urlToHttpOptions } from "node:url";
import FormData from "form-data";
import { TelegramError } from "telegraf";
import type { Address, Upload } from "./client.ts";

/** Without a byte in either direction. Telegram takes its time over a large file before it answers. */
const IDLE_MS = 120_000;

/** Throws telegraf's error for a refusal, and the connection's own for anything else. */
export async function postFile(url: string, to: Address, { as, name, size, chunks }: Upload): Promise<void> {
  const form = new FormData();
  for (const [field, value] of Object.entries(to)) if (value) form.append(field, JSON.stringify(value));
  const content = Readable.from(chunks, { objectMode: false });
  // The name is written into a header as it is.
  form.append(as, content, { filename: name.replace(/["\\\p{Cc}]/gu, "_"), knownLength: size });
  const { promise, resolve, reject } = Promise.withResolvers<IncomingMessage>();
  const request = form.submit(urlToHttpOptions(new URL(url)) as FormData.SubmitOptions, (error, response) =>
    error ? reject(error) : resolve(response),
  );
  form.on("error", reject);
  request.on("error", reject).setTimeout(IDLE_MS, () => request.destroy(new Error("Timed out")));
  try {
    const response = await promise;
    const { statusCode = 502 } = response;
    const body = await text(response);
    if (statusCode === 200 && (JSON.parse(body) as { ok: boolean }).ok) return;
    // A proxy on the way answers with a page.
    const refusal = body.startsWith("{") ? (JSON.parse(body) as object) : {};
    throw new TelegramError({ error_code: statusCode, description: "", ...refusal });
  } finally {
    content.destroy();
    if (!request.writableFinished) request.destroy();
  }
}
