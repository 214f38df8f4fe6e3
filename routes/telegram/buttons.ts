import type { InlineKeyboardMarkup } from "@grammyjs/types";
import { shorten } from "../../agent/text.ts";
import type { Button } from "../../db/outbox.ts";
import { sameSecret, type Vault } from "../../db/vault.ts";

export interface Press {
  command: string;
  action: string;
  argument: string;
}

const SIGNATURE_LENGTH = 12;

/** A button that runs `action` of `command`. All three parts together may have 52 bytes. */
export function button(
  label: string,
  command: string,
  action: string,
  argument: string | number = "",
): Button {
  return { label, press: `${command}:${action}:${argument}` };
}

// A client can send any data, so a press counts only if Skye offered it in this very scope.
const signature = (vault: Vault, scopeId: number, press: string) =>
  vault.sign("button", `${scopeId}:${press}`).slice(0, SIGNATURE_LENGTH);

export function keyboardOf(vault: Vault, scopeId: number, rows: Button[][]): InlineKeyboardMarkup {
  const toKey = (key: Button) => {
    const text = shorten(key.label, 60) || "…";
    return "url" in key
      ? { text, url: key.url }
      : { text, callback_data: signature(vault, scopeId, key.press) + key.press };
  };
  return { inline_keyboard: rows.filter((row) => row.length > 0).map((row) => row.map(toKey)) };
}

export function readPress(vault: Vault, scopeId: number, data: string): Press | null {
  const press = data.slice(SIGNATURE_LENGTH);
  if (!sameSecret(data.slice(0, SIGNATURE_LENGTH), signature(vault, scopeId, press))) return null;
  const [command = "", action = "", ...argument] = press.split(":");
  return { command, action, argument: argument.join(":") };
}
