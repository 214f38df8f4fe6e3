import type { ApiMethods, UserFromGetMe } from "@grammyjs/types";
import { Telegram, TelegramError } from "telegraf";
import { Fault, Transient } from "../../db/fault.ts";

export interface Upload {
  as: "photo" | "document" | "voice";
  name: string;
  size: number;
  chunks: AsyncIterable<Buffer>;
}

export interface Address {
  chat_id: number;
  message_thread_id?: number;
  reply_parameters?: { message_id: number; allow_sending_without_reply: true };
}

type Methods = ApiMethods<never>;
type Method = keyof Methods;
type Payload<M extends Method> = Parameters<Methods[M]>[0];

/** Telegram answered, and said no. */
export class TelegramRefusal extends Fault {
  readonly status: number;
  readonly migrateToChatId: number | undefined;
  readonly #description: string;

  constructor(method: string, error: TelegramError) {
    // After its first clause a description may quote what was sent.
    super(
      `Telegram refused ${method}: ${error.code} ${/^(\w[\w ]*: )?[\w' ]*/.exec(error.description)?.[0]}`,
    );
    this.status = error.code;
    this.migrateToChatId = error.parameters?.migrate_to_chat_id;
    this.#description = error.description;
  }

  says(pattern: RegExp): boolean {
    return pattern.test(this.#description);
  }
}

/** Telegram did not answer, failed, or asked us to wait. The same call may work later. */
export class TelegramOutage extends Transient {
  readonly retryAfterMs: number;
  readonly detail: string | number | undefined;

  constructor(method: string, detail: string | number | undefined, retryAfterMs = 0) {
    super(`Telegram is unavailable for ${method} (${detail ?? "no answer"})`);
    this.retryAfterMs = retryAfterMs;
    this.detail = detail;
  }
}

/** How long to wait before the next try: as long as Telegram asks, or else longer after each failure. */
export function backoffMs(failures: number, error?: unknown): number {
  if (error instanceof TelegramOutage && error.retryAfterMs) return error.retryAfterMs;
  return Math.min(10_000, 250 * 2 ** (failures - 1));
}

export interface TelegramClient {
  botId: number;
  /** Throws only the two errors above, or the signal's reason: telegraf's own can hold the token. */
  call<M extends Method>(
    method: M,
    payload: Payload<M>,
    options?: { signal?: AbortSignal; timeoutMs?: number },
  ): Promise<ReturnType<Methods[M]>>;
  me(): Promise<UserFromGetMe>;
  upload(to: Address, file: Upload): Promise<void>;
  download(fileId: string, signal: AbortSignal): AsyncIterable<Uint8Array>;
  /** How long Telegram has told this process to leave the chat alone. */
  quietForMs(chatId: number): number;
  /** Whether a call that nobody depends on may be made now. In a crowd, those give way to answers. */
  takeSpareCall(): boolean;
}

export interface TelegramSettings {
  token: string;
  apiRoot: string;
}

export const MAX_DOWNLOAD_BYTES = 20 * 2 ** 20;
const SPARE_CALLS_A_SECOND = 60;
const TIMEOUT_MS = 30_000;
const DOWNLOAD_TIMEOUT_MS = 120_000;
const UPLOADS = { photo: "sendPhoto", document: "sendDocument", voice: "sendVoice" };

export function createTelegramClient(
  { token, apiRoot }: TelegramSettings,
  onQuiet?: (chatId: number, until: Date) => void,
): TelegramClient {
  const api = new Telegram(token, { apiRoot: `${apiRoot}/` });
  const quietUntil = new Map<number, number>();
  let spare = { second: 0, taken: 0 };
  let me: Promise<UserFromGetMe> | undefined;

  function hush(chatId: number, ms: number): void {
    const until = performance.now() + ms;
    quietUntil.set(chatId, until);
    setTimeout(() => quietUntil.get(chatId) === until && quietUntil.delete(chatId), ms).unref();
    onQuiet?.(chatId, new Date(Date.now() + ms));
  }

  function explain(method: string, error: unknown, chatId: unknown): Error {
    if (!(error instanceof TelegramError))
      return new TelegramOutage(method, (error as { code?: string }).code);
    if (error.code >= 500) return new TelegramOutage(method, error.code);
    if (error.code !== 429) return new TelegramRefusal(method, error);
    const waitMs = (error.parameters?.retry_after ?? 5) * 1000;
    if (typeof chatId === "number") hush(chatId, waitMs);
    return new TelegramOutage(method, 429, waitMs);
  }

  const call: TelegramClient["call"] = async (method, payload, { signal, timeoutMs = TIMEOUT_MS } = {}) => {
    signal?.throwIfAborted();
    const ending = new AbortController();
    const abort = () => ending.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    try {
      // The race is for a truncated response, on which telegraf hangs whatever its signal says.
      return await Promise.race([
        api.callApi(method as never, (payload ?? {}) as never, { signal: ending.signal as never }),
        new Promise<never>((_, reject) => ending.signal.addEventListener("abort", () => reject(new Error()))),
      ]);
    } catch (error) {
      signal?.throwIfAborted();
      throw explain(method, error, (payload as { chat_id?: unknown } | undefined)?.chat_id);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  };

  return {
    botId: Number.parseInt(token),
    call,
    me() {
      me ??= call("getMe", undefined, { timeoutMs: 10_000 });
      me.catch(() => (me = undefined));
      return me;
    },
    async upload(to, file) {
      const method = UPLOADS[file.as];
      try {
        const { postFile } = await import("./multipart.ts");
        await postFile(`${apiRoot}/bot${token}/${method}`, to, file);
      } catch (error) {
        throw explain(method, error, to.chat_id);
      }
    },
    async *download(fileId, signal) {
      const { file_path, file_size = 0 } = await call("getFile", { file_id: fileId }, { signal });
      let response: Response | undefined;
      try {
        response = await fetch(`${apiRoot}/file/bot${token}/${file_path}`, {
          signal: AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS)]),
        });
        let size = 0;
        for await (const chunk of response.body ?? []) {
          if (!response.ok) break;
          size += chunk.length;
          yield chunk;
        }
        // A body without a declared length looks whole wherever it is cut.
        if (response.ok && size >= file_size) return;
      } catch {
        signal.throwIfAborted();
      }
      const retryAfterMs = Number(response?.headers.get("retry-after")) * 1000 || 0;
      throw new TelegramOutage("a download", response?.ok ? "cut short" : response?.status, retryAfterMs);
    },
    takeSpareCall() {
      const second = Math.floor(Date.now() / 1000);
      if (spare.second !== second) spare = { second, taken: 0 };
      return ++spare.taken <= SPARE_CALLS_A_SECOND;
    },
    quietForMs: (chatId) => Math.max(0, (quietUntil.get(chatId) ?? 0) - performance.now()),
  };
}
