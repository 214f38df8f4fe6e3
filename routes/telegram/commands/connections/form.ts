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

const KEY_WORD = "(key|token|secret|password|ключ|токен|пароль)";
const LABEL = String.raw`${KEY_WORD}["']?(\s*[:=]|\s+is\s|\s+—)\s*`;
/** Six characters or more that are no word. */
const NO_WORD = String.raw`(?=[!-~]{0,40}[\d_])[!-~]{6}`;
/** A header, a password in an address, or a label before something that is no word. */
const DECLARED_KEY = new RegExp(
  [
    String.raw`authorization["']?:|://[^\s/]+@|${LABEL}${NO_WORD}`,
    String.raw`${KEY_WORD}["']?\s*[:=]\s*["']?[a-z]{1,40}-\w`,
    String.raw`(\bbearer\s+|\bx-[\w-]{1,40}:\s*)(${NO_WORD}|[!-~]+$)`,
  ].join("|"),
  "im",
);
/** Beside an address, a label is enough. */
const LABELLED = new RegExp(`${LABEL}\\S`, "i");
/** So it is in a few words that end with the value, but for the idiom in “the key is practice”. */
const ENDS_LABELLED = new RegExp(String.raw`(?!(?<=\bthe )(key|secret) is )${LABEL}[!-~]+$`, "i");
const NAMES_KEY = new RegExp(KEY_WORD, "i");
const KNOWN_KEY = /[\da-f]{8}(-[\da-f]{4}){3}|\b(sk|pk|gh[pous]|github_pat|xox\w|glpat|ntn)[-_][\w-]{6}/i;
/** By itself, ASCII may be a key if it is long, or mixes digits in among letters or signs, unlike `covid19`. */
const LONE_KEY = /^(?=.*[a-z])(?=.{20}|(?=.*\d)(.{12}|.*[!#$%&*_])|.*\d[a-z]+\d)[!-~]{6,}$/i;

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

/** Long runs of letters and digits: keys, but also accounts, parcels and commits. */
function codesIn(text: string): string[] {
  return (text.match(/[a-z\d]{16,}/gi) ?? []).filter((run) => /\d/.test(run) && /\D/.test(run));
}

/** Numbers that people pass around are in one case, and the long ones in capitals. */
function looksRandom(code: string): boolean {
  return /[a-z]/.test(code) && (/[A-Z]/.test(code) || code.length >= 32);
}

function showsKey(text: string): boolean {
  const rest = text.replace(ADDRESSES, "").trim();
  const hasAddress = rest !== text;
  const { length } = wordsIn(text);
  if (DECLARED_KEY.test(text) || (!hasAddress && LONE_KEY.test(text))) return true;
  if (hasAddress ? LABELLED.test(text) : length <= 4 && ENDS_LABELLED.test(text)) return true;
  const isMcp = MCP_ADDRESS.test(text);
  // Ordinary links have long ids too.
  const searched = isMcp ? text : rest;
  if (KNOWN_KEY.test(searched)) return true;
  // In a sentence about something else, a code needs to look like a key.
  const isExpected = isMcp || hasAddress || length <= 2 || NAMES_KEY.test(text);
  return codesIn(searched).some((code) => isExpected || looksRandom(code));
}

/** For a text that is meant to add a connection. A key may follow the address, or sit in its query or path. */
export function mayHoldKey(text: string): boolean {
  const [, tail = ""] = /[\w\]](?::\d+)?(?<!:\/)(\/(?!\/).*|\?.+)$/s.exec(text) ?? [];
  return showsKey(text) || /:\/\/\S+\s+\S/.test(text) || /\?.|[^/]{16}|\s/.test(tail);
}

/** A word, a harmless address, and then three or more plain words. */
function goesOnAsSentence(text: string): boolean {
  const [, address = "", ...rest] = wordsIn(text);
  const isProse = rest.length >= 3 && rest.every((word) => /^[\p{L}'’]+[,.!?]*$/u.test(word));
  return isProse && !NAMES_KEY.test(text) && !mayHoldKey(address);
}

/** Whether a text is meant to add a connection, or has a key that must not go further. */
export function isAttempt(text: string): boolean {
  if (showsKey(text) || MCP_ADDRESS.test(wordsIn(text).slice(0, 3).join(" "))) return true;
  return NAME_AND_ADDRESS.test(text) && !ABOUT_A_LINK.test(text) && !goesOnAsSentence(text);
}

export function isFormAnswer(message: Message): boolean {
  const text = textOf(message).trim();
  if (SETTINGS_FILE.test(message.document?.file_name ?? "")) return true;
  const couldBeForm = !!message.text && standsAlone(message) && !asksSomething(message);
  return couldBeForm ? isAttempt(text) : showsKey(text);
}
