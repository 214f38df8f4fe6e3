import type { InlineKeyboardMarkup } from "@grammyjs/types";
import type { Delivery, Outgoing, Screen } from "../../db/outbox.ts";
import { languageOf } from "../../db/scopes.ts";
import type { Vault } from "../../db/vault.ts";
import { keyboardOf } from "./buttons.ts";
import { renderMarkdown } from "./markdown.ts";
import { wordNotice } from "./notices.ts";
import { splitStyled } from "./split.ts";
import { StyledBuilder, type Styled } from "./styled.ts";

/** One call to Telegram. */
export type Part =
  | { kind: "text"; styled: Styled; preview: boolean; keyboard?: InlineKeyboardMarkup; edit?: number }
  | Extract<Outgoing, { kind: "file" | "delete" }>;

function screenParts(vault: Vault, scopeId: number, screen: Screen, edit?: number): Part[] {
  const out = new StyledBuilder();
  const gap = () => out.add(out.isEmpty ? "" : "\n\n");
  if (screen.title) out.add(screen.title, [{ type: "bold" }]);
  if (screen.text) gap().add(screen.text);
  if (screen.code) gap().add(screen.code, [{ type: "pre" }]);
  const keyboard = screen.buttons && keyboardOf(vault, scopeId, screen.buttons);
  return splitStyled(out.build()).map((styled, index, all) => ({
    kind: "text",
    styled,
    preview: false,
    keyboard: index === all.length - 1 ? keyboard : undefined,
    edit: index === 0 ? edit : undefined,
  }));
}

/** Words and splits an outbox item. The same item always gives the same parts, so sending can resume. */
export function compose(vault: Vault, delivery: Delivery, item = delivery.item): Part[] {
  switch (item.kind) {
    case "markdown":
      return splitStyled(renderMarkdown(item.text)).map((styled) => ({
        kind: "text",
        styled,
        preview: !item.noPreview,
      }));
    case "screen":
      return screenParts(vault, delivery.scope_id, item.screen, item.edit);
    case "notice": {
      const locale = { language: languageOf(delivery), timezone: delivery.timezone };
      return screenParts(vault, delivery.scope_id, wordNotice(item, locale));
    }
    case "sealed":
      return compose(vault, delivery, JSON.parse(vault.open(item.sealed)) as Outgoing);
    case "file":
    case "delete":
      return [item];
  }
}
