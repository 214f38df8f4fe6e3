import type { ApiMethods, UserFromGetMe } from "@grammyjs/types";
import { Telegram, TelegramError } from "telegraf";
import { Fault, Transient } from "../../db/fault.ts";

/** telegraf uploads only a Buffer intact, and takes a string as a local path. */
export type Upload = { source: Buffer; filename: string };

type Methods = ApiMethods<Upload>;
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

  constructor(method: string, detail: string | number | undefined, retryAfterMs = 0) {
    super(`Telegram is unavailable for ${method} (${detail ?? "no answer"})`);
    this.retryAfterMs = retryAfterMs;
  }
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
  download(fileId: string, signal: AbortSignal): Promise<Buffer>;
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

export function createTelegramClient(
  { token, apiRoot }: TelegramSettings,
  onQuiet?: (chatId: number, until: Date) => void,
): TelegramClient {
  const api = new Telegram(token, { apiRoot: `${apiRoot}/` });
  const quietUntil = new Map<number, number>();
  let spare = { second: 0, taken: 0 };
  let me: Promise<UserFromGetMe> | undefined;

  function hush(chatId: number, ms: number): void {
    const until = Date.now() + ms;
    quietUntil.set(chatId, until);
    setTimeout(() => quietUntil.get(chatId) === until && quietUntil.delete(chatId), ms).unref();
    onQuiet?.(chatId, new Date(until));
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
      if (!(error instanceof TelegramError))
        throw new TelegramOutage(method, (error as { code?: string }).code);
      if (error.code >= 500) throw new TelegramOutage(method, error.code);
      if (error.code !== 429) throw new TelegramRefusal(method, error);
      const waitMs = (error.parameters?.retry_after ?? 5) * 1000;
      const chatId = (payload as { chat_id?: unknown } | undefined)?.chat_id;
      if (typeof chatId === "number") hush(chatId, waitMs);
      throw new TelegramOutage(method, 429, waitMs);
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
    async download(fileId, signal) {
      const { file_path } = await call("getFile", { file_id: fileId }, { signal });
      let status: number | undefined;
      try {
        const response = await fetch(`${apiRoot}/file/bot${token}/${file_path}`, {
          signal: AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS)]),
        });
        if (response.ok) return Buffer.from(await response.arrayBuffer());
        status = response.status;
      } catch {
        signal.throwIfAborted();
      }
      throw new TelegramOutage("a download", status);
    },
    takeSpareCall() {
      const second = Math.floor(Date.now() / 1000);
      if (spare.second !== second) spare = { second, taken: 0 };
      return ++spare.taken <= SPARE_CALLS_A_SECOND;
    },
    quietForMs: (chatId) => Math.max(0, (quietUntil.get(chatId) ?? 0) - Date.now()),
  };
}
