/** Drafts and typing. They bypass the outbox, and the answer never waits long for them. */
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "partial-json";
import type { Progress } from "../../agent/turn.ts";
import type { Work } from "../../agent/work.ts";
import { languageOf } from "../../db/scopes.ts";
import { TelegramRefusal, type TelegramClient } from "./client.ts";
import { renderMarkdown } from "./markdown.ts";
import { splitStyled } from "./split.ts";
import type { Styled } from "./styled.ts";
import { catalogue } from "./wording.ts";

/** A turn that is over by then needs no sign of life. */
const FIRST_FRAME_MS = 200;
/** Telegram allows 40 drafts and actions in 30 s. */
const FRAME_MS = 1000;
const DRAFT_REFRESH_MS = 20_000;
const TYPING_REFRESH_MS = 4000;
const SETTLE_MS = 150;

const ACTIVITIES = [
  [/^web_search$/, "searching"],
  [/^(web_fetch|youtube_.*|read_.*)$/, "reading"],
  [/^(python|shell_exec)$/, "coding"],
  [/_image$/, "drawing"],
  [/^send_voice$/, "recording"],
  [/^(recall|search_history)$/, "recalling"],
] as const;

const words = catalogue({
  en: {
    searching: "Searching the web…",
    reading: "Reading…",
    coding: "Running code…",
    drawing: "Making the picture…",
    recording: "Recording…",
    recalling: "Looking back…",
    working: "Working on it…",
  },
  ru: {
    searching: "Ищу в интернете…",
    reading: "Читаю…",
    coding: "Выполняю код…",
    drawing: "Рисую…",
    recording: "Записываю…",
    recalling: "Вспоминаю…",
    working: "Работаю…",
  },
});

/** The end of what the model has written so far. */
function written(partialArguments: string): Styled | undefined {
  try {
    const { text } = parse(partialArguments) as { text?: unknown };
    return typeof text === "string" ? splitStyled(renderMarkdown(text)).at(-1) : undefined;
  } catch {
    return undefined;
  }
}

export function createPresence(telegram: TelegramClient, work: Work, isForum = false): Progress {
  const { chat_id, kind } = work.scope;
  const { topic } = work.place;
  let drafting = kind === "person";
  let event: Parameters<Progress["show"]>[0] | undefined;
  let timer: NodeJS.Timeout | undefined = setTimeout(frame, FIRST_FRAME_MS);
  let flight: { done: Promise<void>; cancel: AbortController } | undefined;
  let last = { text: "", at: -Infinity };

  function content(): Styled {
    const name = event && ("running" in event ? event.running : event.writing.name);
    if (name && name !== "send_message") {
      const activity = ACTIVITIES.find(([pattern]) => pattern.test(name))?.[1] ?? "working";
      return { text: words[languageOf(work.scope)][activity], entities: [] };
    }
    return (event && "writing" in event && written(event.writing.arguments)) || { text: "", entities: [] };
  }

  function frame(): void {
    timer = setTimeout(frame, FRAME_MS);
    if (flight || telegram.quietForMs(chat_id) > 0) return;
    const styled = drafting ? content() : { text: "", entities: [] };
    if (
      styled.text === last.text &&
      performance.now() - last.at < (drafting ? DRAFT_REFRESH_MS : TYPING_REFRESH_MS)
    )
      return;
    if (!telegram.takeSpareCall()) return;
    last = { text: styled.text, at: performance.now() };
    const cancel = new AbortController();
    const options = { signal: cancel.signal, timeoutMs: 5000 };
    const draft = {
      chat_id,
      message_thread_id: topic || undefined,
      draft_id: (work.job.id % 2e9) + 1,
      can_stop: true,
    };
    // A forum's General topic has no id in messages, but is 1 here.
    const typing = {
      chat_id,
      message_thread_id: topic || (isForum ? 1 : undefined),
      action: "typing",
    } as const;
    const request = drafting
      ? telegram.call("sendMessageDraft", { ...draft, ...styled }, options)
      : telegram.call("sendChatAction", typing, options);
    const done = request
      .catch((error: unknown) => {
        if (!(error instanceof TelegramRefusal) || !drafting) return;
        drafting = false;
        last.at = -Infinity;
      })
      .then(() => (flight = undefined));
    flight = { done, cancel };
  }

  function pause(): void {
    clearTimeout(timer);
    timer = undefined;
    last.at = -Infinity;
  }

  work.signal.addEventListener("abort", () => {
    pause();
    flight?.cancel.abort();
  });

  return {
    show(shown) {
      if (work.signal.aborted || ("running" in shown && shown.running === "send_message")) return;
      event = shown;
      timer ??= setTimeout(frame, FRAME_MS);
    },
    async settle() {
      pause();
      if (flight) await Promise.race([flight.done, sleep(SETTLE_MS)]);
      flight?.cancel.abort();
    },
  };
}
