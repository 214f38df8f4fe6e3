/** Reading the line that adds a connection, and recognising one that is mistyped. */
import { unescape } from "node:querystring";
import type { Message } from "@grammyjs/types";
import type { Credentials } from "../../../../tools/connections/credentials.ts";
import { textOf } from "../../addressing.ts";
import { asksSomething, standsAlone, wordsIn } from "../../answers.ts";

const ADDRESSES = /[a-z]{2,10}:\/\/\S+/gi;
const MCP_ADDRESS = /\bmcp[.-]\w|\w[./](mcp|sse)\b/i;
const NAME_AND_ADDRESS = /^[\w-]+:?\s+[<"'[]?[a-z]{2,10}:\/\//i;
/** These have the form of a name and an address. */
const ABOUT_A_LINK = /^(summari[sz]e|read|open|check|fetch|translate|explain|download|see|tldr)\s/i;
const SETTINGS_FILE = /\.(json|env|pem|key|toml|ya?ml)$/i;

const LABEL = String.raw`(key|token|secret|password|ключ|токен|пароль)["']?(\s*[:=]|\s+is\s|\s+—)\s*`;
/** A header, a password in an address, or a label before something that is no word. */
const DECLARED_KEY = new RegExp(
  String.raw`authorization["']?:|\bbearer\s+\S{6}|\bx-[\w-]{1,40}:|://[^\s/]+@|${LABEL}["']?[a-z]{0,40}[\d_-]\w`,
  "i",
);
/** In a few words, or beside an address, a label is enough. */
const LABELLED = new RegExp(`${LABEL}\\S`, "i");
/** A long run of letters and digits, a UUID, or a well-known prefix. */
const BARE_KEY =
  /\b(?=\w{0,40}\d)(?=\w{0,40}[a-z])[a-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}|\b(sk|pk|gh[pous]|github_pat|xox\w|glpat|ntn)[-_][\w-]{6}/i;
/** By itself, any ASCII that is neither a word nor a number may be one. */
const LONE_KEY = /^(?=.*[a-z])(?=.*\d|.{20})[!-~]{6,}$/i;

export function parseForm(text: string): { name: string; credentials: Credentials } | undefined {
  const [, name, address = "", rest = ""] = /^([a-z][a-z\d_-]{0,23})\s+(\S+)(.*)$/is.exec(text) ?? [];
  const url = URL.parse(address);
  if (!name || !url || !/^https?:$/.test(url.protocol)) return undefined;
  const headers: Record<string, string> = {};
  for (const line of rest.split("\n").filter((part) => part.trim())) {
    // Quotes and brackets come along from documentation and from the usage line.
    const [, field, value] = /^[["'“]?([\w-]+): *([ -~]+?)[\]"'”]?$/.exec(line.trim()) ?? [];
    if (!field || !value) return undefined;
    headers[field] = value;
  }
  if (url.username)
    headers.Authorization = `Basic ${Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64")}`;
  url.username = url.password = "";
  return { name: name.toLowerCase(), credentials: { url: url.href, headers } };
}

function showsKey(text: string): boolean {
  const rest = text.replace(ADDRESSES, "").trim();
  const hasAddress = rest !== text;
  if (DECLARED_KEY.test(text) || (!hasAddress && LONE_KEY.test(text))) return true;
  if (LABELLED.test(text) && (hasAddress || wordsIn(text).length <= 4)) return true;
  // Ordinary links have long ids too.
  return BARE_KEY.test(MCP_ADDRESS.test(text) ? text : rest);
}

/** For a text that is meant to add a connection. A key may follow the address, or sit in its query or path. */
export function mayHoldKey(text: string): boolean {
  const [, tail = ""] = /[\w\]](?::\d+)?(?<!:\/)(\/(?!\/).*|\?.+)$/s.exec(text) ?? [];
  return showsKey(text) || /:\/\/\S+\s+\S/.test(text) || /\?.|[^/]{16}|\s/.test(tail);
}

/** Whether a text is meant to add a connection, or has a key that must not go further. */
export function isAttempt(text: string): boolean {
  if (showsKey(text) || MCP_ADDRESS.test(wordsIn(text).slice(0, 3).join(" "))) return true;
  return NAME_AND_ADDRESS.test(text) && !ABOUT_A_LINK.test(text);
}

export function isFormAnswer(message: Message): boolean {
  const text = textOf(message).trim();
  if (SETTINGS_FILE.test(message.document?.file_name ?? "")) return true;
  const couldBeForm = !!message.text && standsAlone(message) && !asksSomething(message);
  return couldBeForm ? isAttempt(text) : showsKey(text);
}
