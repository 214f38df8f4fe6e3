/** Reading and adding to `.env` in the working folder. */
import { existsSync, readFileSync } from "node:fs";
import { appendFile, chmod, writeFile } from "node:fs/promises";
import { parseEnv } from "node:util";
import { decodeBuffer } from "encoding-sniffer";
import { Fault } from "../db/fault.ts";
import { isSetting, normalName, type Remark } from "./setting-names.ts";

const FILE = ".env";

function readText(): string {
  try {
    return decodeBuffer(readFileSync(FILE), { defaultEncoding: "utf-8" }).replace(/\r\n?/g, "\n");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return "";
    throw new Fault(`Cannot read ${FILE} in this folder (${code}).`);
  }
}

/** Node's parser skips or cuts these lines without a word. */
function flawIn(line: string): string | undefined {
  if (line.includes("\0")) return "is in another encoding. Save the file as UTF-8";
  const [, prefix, written = "", rest = ""] =
    /^\s*(export |set |\$env:|- )?\s*([\w.-]+)(.*)$/i.exec(line) ?? [];
  const name = normalName(written);
  if (!isSetting(name)) return undefined;
  const value = /^\s*=\s*(.*)$/.exec(rest)?.[1];
  if (value === undefined || (prefix && prefix !== "export ")) return `must have the form ${name}=value`;
  if (value.includes("\ufffd")) return `has letters in ${name} that are not UTF-8. Save the file as UTF-8`;
  const quoted = /^(["'`]).*?\1\s*(.*)$/.exec(value);
  if (quoted) {
    const isCut = /^[^#]/.test(quoted[2]!);
    return isCut ? `goes on after ${name}'s closing quote. Put the whole value in single quotes` : undefined;
  }
  // Only JSON may go on over several lines.
  if (/^["'`](?!\{|$)/.test(value)) return `has no closing quote for ${name}`;
  if (/^[^#]*[^#\s]#/.test(value))
    return `has a # that would cut ${name} short. Put the value in single quotes, or a space before a comment`;
  return undefined;
}

export function readEnvFile(): { variables: NodeJS.Dict<string>; remarks: Remark[] } {
  const text = readText();
  const remarks = text.split("\n").flatMap((line, index): Remark[] => {
    const flaw = flawIn(line);
    return flaw ? [{ level: "fault", detail: `Line ${index + 1} of ${FILE} ${flaw}.` }] : [];
  });
  // Notepad adds the ending, and Explorer hides it.
  if (!text && existsSync(`${FILE}.txt`))
    remarks.push({ level: "warning", detail: `${FILE}.txt is not read. Rename it to ${FILE}.` });
  return { variables: parseEnv(text), remarks };
}

export async function addToEnvFile(entries: [string, string][]): Promise<void> {
  await appendFile(FILE, "", { mode: 0o600 });
  await chmod(FILE, 0o600);
  // Written anew, since the file may be in UTF-16.
  await writeFile(FILE, `${readText()}\n${entries.map(([name, value]) => `${name}='${value}'\n`).join("")}`);
}
