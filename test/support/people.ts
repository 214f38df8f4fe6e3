/** People and groups, acting as Telegram would report it. */
import { BOT } from "./telegram.ts";
import { until } from "./util.ts";

let nextUserId = 510_000_001;
let nextGroupId = -1_002_000_000_001;

/** One person's view of one chat and topic. */
class Seat {
  constructor(skye, from, chat, topic = 0) {
    Object.assign(this, { skye, from, chat, topic, id: from.id });
  }

  /** The same person in a group, or in a topic of it or of their DM. */
  in(place, topic = 0) {
    return new Seat(this.skye, this.from, place.chat, topic);
  }

  message(content, more = {}) {
    const root = {
      message_id: this.topic,
      from: BOT,
      chat: this.chat,
      forum_topic_created: { name: "Topic" },
    };
    return {
      message_id: this.skye.telegram.messageId(),
      date: Math.floor(Date.now() / 1000),
      from: this.from,
      chat: { ...this.chat },
      ...(this.topic && { message_thread_id: this.topic, is_topic_message: true, reply_to_message: root }),
      ...(typeof content === "string" ? { text: content } : content),
      ...more,
    };
  }

  /** `content` is text, or a message's own fields. Returns the message once Skye has acknowledged it. */
  async send(content, more = {}) {
    const message = this.message(content, more);
    await this.skye.deliver({ message });
    return message;
  }

  edit(message, text) {
    return this.skye.deliver({ edited_message: { ...message, text, edit_date: message.date + 1 } });
  }

  /** The fields of a message that carries a file. */
  document(file_name, bytes, more = {}) {
    const { mime_type, ...rest } = more;
    return { document: { ...this.skye.telegram.addFile(Buffer.from(bytes)), file_name, mime_type }, ...rest };
  }

  /** The fields of a reply to one of Skye's messages. */
  replyTo({ message_id, text }) {
    return { reply_to_message: { message_id, text, date: 1, from: BOT, chat: this.chat } };
  }

  /** All that Skye has sent to this chat or edited in it. */
  received() {
    return this.skye.telegram.sent.filter((message) => message.chat_id === this.chat.id);
  }

  /** What Skye has sent to this chat that no `next` has returned yet. */
  unread() {
    return this.received().filter((message) => !message.read);
  }

  async next(timeoutMs) {
    const message = await until(() => this.unread()[0], `a message in chat ${this.chat.id}`, timeoutMs);
    return Object.assign(message, { read: true });
  }

  async ask(content, more = {}) {
    await this.send(content, more);
    return this.next();
  }

  /** The text of every message not read yet, once Skye has nothing left to do. */
  async everything() {
    await this.skye.settled();
    return this.unread().map((message) => Object.assign(message, { read: true }).text);
  }

  /** Presses the button whose label holds `label`. Returns the text that Skye flashed up, if any. */
  async tap(message, label) {
    const key = message.buttons.find(({ text }) => text.includes(label));
    if (!key)
      throw new Error(`No button "${label}" among ${message.buttons.map(({ text }) => text).join(", ")}`);
    const id = `press${this.skye.telegram.messageId()}`;
    const pressed = this.message(message.text, { message_id: message.message_id, from: BOT });
    await this.skye.deliver({
      callback_query: { id, from: this.from, chat_instance: "1", message: pressed, data: key.callback_data },
    });
    const answer = await until(() =>
      this.skye.telegram.calls.findLast((c) => c.payload.callback_query_id === id),
    );
    return answer.payload.text;
  }

  /** Presses a button, and returns the screen that follows. */
  async press(message, label) {
    const toast = await this.tap(message, label);
    if (toast) throw new Error(`Pressing "${label}" gave: ${toast}`);
    return this.next();
  }

  /** Opens one of Skye's deep links. */
  follow(link) {
    return this.ask(`/start ${/\?start=([\w-]{1,64})(?![\w-])/.exec(link)[1]}`);
  }

  /** Reports that this person changed Skye's membership of the chat. */
  setBot(status, before = status === "left" || status === "kicked" ? "member" : "left") {
    const member = (state) => ({ user: BOT, status: state });
    const change = {
      chat: this.chat,
      from: this.from,
      date: 1,
      old_chat_member: member(before),
      new_chat_member: member(status),
    };
    return this.skye.deliver({ my_chat_member: change });
  }
}

export function person(skye, { id = nextUserId++, name = "Ann", language = "en" } = {}) {
  const chat = { id, type: "private", first_name: name };
  skye.telegram.chats.set(id, { ...chat });
  return new Seat(skye, { id, is_bot: false, first_name: name, language_code: language }, chat);
}

export function group(skye, { admins = [], forum = false, type = "supergroup", title = "The group" } = {}) {
  const chat = { id: nextGroupId--, type, title, ...(forum && { is_forum: true }) };
  const state = { ...chat, admins: admins.map((admin) => admin.id) };
  skye.telegram.chats.set(chat.id, state);
  return {
    chat,
    /** Telegram's side: change `admins`, or set `left` or `gone`. */
    state,
    /** Makes it a supergroup, with both of Telegram's notices. Seats follow by themselves. */
    async migrate(by) {
      const [from, to] = [chat.id, nextGroupId--];
      skye.telegram.chats.set(to, { ...state, id: to, type: "supergroup" });
      state.migratedTo = to;
      await by.in(this).send({ migrate_to_chat_id: to });
      Object.assign(chat, { id: to, type: "supergroup" });
      await by.in(this).send({ migrate_from_chat_id: from });
    },
  };
}
