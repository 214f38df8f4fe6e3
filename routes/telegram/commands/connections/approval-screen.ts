import type { Notices } from "../../../../db/notices.ts";
import type { Screen } from "../../../../db/outbox.ts";
import { button } from "../../buttons.ts";
import type { Locale } from "../../wording.ts";
import { words } from "./words.ts";

export function approvalScreen(
  { id, server, tool, shown, offersAlways }: Notices["approval"],
  { language }: Locale,
): Screen {
  const w = words[language];
  const offered = Object.entries(w.decisions).filter(([decision]) => offersAlways || decision !== "always");
  return {
    title: w.asks(server, tool),
    text: w.whoDecides,
    code: shown,
    buttons: [
      offered.map(([decision, label]) => button(label, "connections", "decide", `${id}:${decision}`)),
    ],
  };
}
