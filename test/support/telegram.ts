/** A stand-in for the Bot API that refuses what the real one refuses. */
import { checkKeyboard, checkText, checkUpload } from "./telegram-rules.ts";
import { sendJson, serve, sleep } from "./util.ts";

export const BOT = { id: 7_000_001, is_bot: true, first_name: "Skye", username: "skye_test_bot" };
export const TOKEN = `${BOT.id}:AAEstandInTokenForTestsOnly_0123456`;

const REACTIONS = ["👀", "👍", "🤔"];

async function readPayload(request, body) {
  const type = request.headers["content-type"] ?? "";
  if (!type.startsWith("multipart/")) return body.length > 0 ? JSON.parse(body) : {};
  const payload = {};
  // telegraf writes lower-case part headers and no final line break, which the built-in parser is strict about.
  const boundary = `--${/boundary=(.*)/.exec(type)[1]}`;
  for (const part of body.toString("latin1").split(boundary).slice(1, -1)) {
    const headEnd = part.indexOf("\r\n\r\n");
    const head = Buffer.from(part.slice(0, headEnd), "latin1").toString();
    const bytes = Buffer.from(part.slice(headEnd + 4, -2), "latin1");
    const [, name, filename] = /name="([^"]*)"(?:; filename="([^"]*)")?/.exec(head);
    const isJson = /^(chat_id|message_thread_id|reply_parameters|reply_markup)$/.test(name);
    payload[name] =
      filename === undefined
        ? isJson
          ? JSON.parse(bytes)
          : String(bytes)
        : { name: filename, bytes, size: bytes.length + (request.dropped ?? 0) };
  }
  return payload;
}

/** Of a large upload, only the start and the end, with the count of the bytes between as `request.dropped`. */
async function readEnds(request) {
  const kept = [];
  request.dropped = 0;
  for await (const chunk of request) {
    kept.push(chunk);
    if (kept.length > 64) request.dropped += kept.splice(32, 1)[0].length;
  }
  return kept;
}

export async function startTelegram() {
  let nextMessageId = 1;
  const telegram = {
    url: "",
    me: { ...BOT, can_read_all_group_messages: true },
    /** Every call that arrived: `{ method, payload, at }`. */
    calls: [],
    /** Messages and edits that were accepted, with `method`, `message_id`, `buttons` and, for uploads, `file`. */
    sent: [],
    /** Calls that broke a rule of the API. The harness fails the test for any. */
    violations: [],
    /** By chat id: `{ type, is_forum, admins, members, gone, migratedTo }`. */
    chats: new Map(),
    files: new Map(),
    /** What `getUpdates` hands out. */
    queue: [],
    webhook: undefined,
    /** Return `{ status, description, parameters }` to fail a call, or "drop" to cut the connection. May be async. */
    intercept: undefined,
    onSent: undefined,
    /** Set it to keep only the `size` of uploads, and not their bytes. */
    weighsUploads: false,
    messageId: () => nextMessageId++,
    /** Makes bytes downloadable, and returns the fields that a message's file has. */
    addFile(bytes, path = "documents/file") {
      const file_id = `file${telegram.files.size}`;
      telegram.files.set(file_id, { bytes, file_path: path.replace("/", `/${file_id}_`) });
      return { file_id, file_unique_id: `u${file_id}`, file_size: bytes.length };
    },
    close: undefined,
  };

  const refuse = (description, status = 400, parameters) => ({ status, description, parameters });
  const violation = (description) => ({ ...refuse(`Bad Request: ${description}`), violation: true });

  function checkChat({ chat_id, message_thread_id }, method) {
    const chat = telegram.chats.get(chat_id);
    if (!chat) return refuse("Bad Request: chat not found");
    if (chat.gone) return refuse(`Forbidden: ${chat.gone}`, 403);
    if (chat.migratedTo) {
      const parameters = { migrate_to_chat_id: chat.migratedTo };
      return refuse("Bad Request: group chat was upgraded to a supergroup chat", 400, parameters);
    }
    const isGeneral = message_thread_id === 1 && method !== "sendChatAction";
    if (isGeneral || (message_thread_id && chat.type !== "private" && !chat.is_forum)) {
      return violation("message thread not found");
    }
  }

  function post(method, payload, fault, extra = {}) {
    fault ??= checkKeyboard(payload.reply_markup);
    if (fault) return violation(fault);
    const buttons = payload.reply_markup?.inline_keyboard.flat() ?? [];
    const message = {
      method,
      message_id: telegram.messageId(),
      ...payload,
      ...extra,
      buttons,
      at: Date.now(),
    };
    telegram.sent.push(message);
    telegram.onSent?.(message);
    return { result: { message_id: message.message_id, date: 1, chat: { id: payload.chat_id } } };
  }

  const upload = (kind) => (payload, method) => {
    const file = payload[kind]?.bytes
      ? payload[kind]
      : payload[String(payload[kind]).replace("attach://", "")];
    return post(method, payload, checkUpload(kind, file?.bytes), { file });
  };
  const ok = (fault) => (fault ? violation(fault) : { result: true });

  const methods = {
    getMe: () => ({ result: telegram.me }),
    getWebhookInfo: () => ({
      result: { url: "", pending_update_count: telegram.queue.length, ...telegram.webhook },
    }),
    setWebhook(payload) {
      if (payload.drop_pending_updates) telegram.queue.length = 0;
      telegram.webhook = payload;
      return ok(
        !/^[\w-]{1,256}$/.test(payload.secret_token ?? "") && "secret token contains unallowed characters",
      );
    },
    deleteWebhook(payload) {
      if (payload.drop_pending_updates) telegram.queue.length = 0;
      telegram.webhook = undefined;
      return ok();
    },
    async getUpdates({ offset = 0, timeout = 0 }, _method, response) {
      if (telegram.webhook)
        return refuse("Conflict: can't use getUpdates method while webhook is active", 409);
      telegram.queue = offset < 0 ? [] : telegram.queue.filter((update) => update.update_id >= offset);
      const deadline = Date.now() + Math.min(timeout, 50) * 1000;
      while (telegram.queue.length === 0 && Date.now() < deadline && !response.destroyed) await sleep(10);
      return { result: telegram.queue.slice(0, 100) };
    },
    setMyCommands: ({ commands }) =>
      ok(
        commands.some((c) => !/^[a-z0-9_]{1,32}$/.test(c.command) || !/^.{1,256}$/.test(c.description)) &&
          "BOT_COMMAND_INVALID",
      ),
    sendMessage: (payload, method) => post(method, payload, checkText(payload)),
    editMessageText(payload, method) {
      const last = telegram.sent.findLast(
        (m) => m.message_id === payload.message_id && m.chat_id === payload.chat_id,
      );
      if (!last) return refuse("Bad Request: message to edit not found");
      if (
        last.text === payload.text &&
        JSON.stringify(last.reply_markup) === JSON.stringify(payload.reply_markup)
      ) {
        return refuse("Bad Request: message is not modified: specified new message content is the same");
      }
      return post(method, payload, checkText(payload), { message_thread_id: last.message_thread_id });
    },
    sendPhoto: upload("photo"),
    sendDocument: upload("document"),
    sendVoice: upload("voice"),
    sendMessageDraft: (payload) =>
      ok(
        payload.chat_id < 0
          ? "TEXTDRAFT_PEER_INVALID"
          : !payload.draft_id
            ? "RANDOM_ID_INVALID"
            : checkText(payload, true),
      ),
    sendChatAction: ({ action }) =>
      ok(!/^(typing|upload_\w+|record_\w+)$/.test(action) && "wrong parameter action"),
    setMessageReaction: ({ reaction }) =>
      ok(reaction.some(({ emoji }) => !REACTIONS.includes(emoji)) && "REACTION_INVALID"),
    deleteMessage: () => ok(),
    answerCallbackQuery: ({ text = "" }) => ok(text.length > 200 && "MESSAGE_TOO_LONG"),
    getChatMember({ chat_id, user_id }) {
      const { admins = [], left = [] } = telegram.chats.get(chat_id);
      const status = left.includes(user_id) ? "left" : admins.includes(user_id) ? "administrator" : "member";
      return { result: { status, user: { id: user_id } } };
    },
    getFile({ file_id }) {
      const file = telegram.files.get(file_id);
      if (!file) return refuse("Bad Request: invalid file_id");
      if (file.bytes.length > 20 * 2 ** 20) return refuse("Bad Request: file is too big");
      return { result: { file_id, file_size: file.bytes.length, file_path: file.file_path } };
    },
  };

  const read = (request) =>
    telegram.weighsUploads && request.url.endsWith("/sendDocument") ? readEnds(request) : request.toArray();
  const server = await serve(async (request, response, body) => {
    const [, download, token, method] = /^\/(file\/)?bot([^/]+)\/(.*)$/.exec(request.url) ?? [];
    if (token !== TOKEN)
      return sendJson(response, 401, { ok: false, error_code: 401, description: "Unauthorized" });
    if (download) {
      const file = [...telegram.files.values()].find(({ file_path }) => file_path === decodeURI(method));
      return response.writeHead(file ? 200 : 404).end(file?.served ?? file?.bytes);
    }
    const payload = await readPayload(request, body);
    telegram.calls.push({ method, payload, at: Date.now() });
    const outcome =
      (await telegram.intercept?.(method, payload)) ??
      (methods[method] ? undefined : { ...refuse("Not Found: method not found", 404), violation: true }) ??
      ("chat_id" in payload ? checkChat(payload, method) : undefined) ??
      (await methods[method](payload, method, response));
    if (outcome === "drop") return response.destroy();
    if (outcome.violation) telegram.violations.push(`${method}: ${outcome.description}`);
    const { status, description, parameters, result } = outcome;
    sendJson(
      response,
      status ?? 200,
      status ? { ok: false, error_code: status, description, parameters } : { ok: true, result },
    );
  }, read);
  return Object.assign(telegram, { url: server.url, close: () => server.close() });
}
