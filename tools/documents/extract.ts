/** What a file holds, judged by its bytes: names and declared types are often wrong. */
import { Fault } from "../../db/fault.ts";
import { decodeResponse, decodeText } from "../text.ts";
import { outlineOf, readableOf } from "./html.ts";
import { pictureType } from "./picture.ts";

export interface Origin {
  /** Set for a fetched page. A file's HTML stays as it is, since the model may be asked to edit it. */
  web?: { url: string; type?: string; charset?: string };
}

export type Content = { kind: "text"; text: string } | { kind: "picture" | "other" };

const MAX_TEXT_LENGTH = 5_000_000;
/** Short of the parser's own limit, so that a long PDF gives its first pages sooner than nothing. */
const PDF_BUDGET_MS = 20_000;

async function pdfText(bytes: Buffer): Promise<string> {
  const { getDocumentProxy } = await import("unpdf");
  const deadline = performance.now() + PDF_BUDGET_MS;
  const pdf = await getDocumentProxy(new Uint8Array(bytes)).catch((error: Error) => {
    throw error.name === "PasswordException" ? new Fault("The PDF is locked with a password.") : error;
  });
  try {
    let text = "";
    for (let number = 1; number <= pdf.numPages; number++) {
      if (performance.now() > deadline)
        return `${text}[Pages ${number}-${pdf.numPages} took too long to read.]`;
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      const words = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
      if (words.trim()) text += `[Page ${number}]\n${words.trim()}\n\n`;
      page.cleanup();
    }
    if (!text) throw new Fault("The PDF has no text layer; it is probably a scan.");
    return text.trimEnd();
  } finally {
    await pdf.loadingTask.destroy();
  }
}

/** By way of HTML, because the library's plain text loses tables, lists and footnotes. */
async function docxText(buffer: Buffer): Promise<string> {
  const { default: mammoth } = await import("mammoth");
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  return outlineOf((await mammoth.convertToHtml({ buffer }, { convertImage })).value);
}

/** Exports leave stray NULs in text, so one control character proves nothing. */
function isBinary(text: string): boolean {
  const codes = Array.from(text.slice(0, 8000), (character) => character.charCodeAt(0));
  const share = (from: number, to: number) =>
    codes.filter((code) => code >= from && code <= to).length / codes.length;
  return share(0, 0) > 0.3 || (share(0, 0) > 0 && share(1, 8) > 0.01);
}

async function textOf(bytes: Buffer, { web }: Origin): Promise<string | undefined> {
  const head = bytes.toString("latin1", 0, 64);
  if (/^\s*%PDF-/.test(head)) return pdfText(bytes);
  if (head.startsWith("PK\x03\x04")) return bytes.includes("word/document") ? docxText(bytes) : undefined;
  const text = await (web ? decodeResponse(bytes, web.charset) : decodeText(bytes));
  if (isBinary(text)) return undefined;
  const isHtml = web?.type ? /html/.test(web.type) : /^\s*<(!doctype html|html)/i.test(text);
  return web && isHtml ? readableOf(text, web.url) : text;
}

export async function extract(bytes: Buffer, origin: Origin): Promise<Content> {
  if (pictureType(bytes)) return { kind: "picture" };
  const text = (await textOf(bytes, origin))?.replace(/\r\n?/g, "\n").replaceAll("\0", "");
  if (text === undefined) return { kind: "other" };
  const rest = text.length > MAX_TEXT_LENGTH ? "\n[The rest is too long to read as text.]" : "";
  return { kind: "text", text: text.slice(0, MAX_TEXT_LENGTH) + rest };
}
