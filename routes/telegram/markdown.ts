import MarkdownIt, { type Token } from "markdown-it";
import stringWidth from "string-width";
import { StyledBuilder, type Style, type Styled } from "./styled.ts";
import { keepTableCells } from "./table-rows.ts";

const MAX_URL_LENGTH = 2000;
/** Rendering blocks the process, and no answer that is meant to be read goes past these. */
const MAX_LENGTH = 100_000;
const MAX_NESTING = 32;

// Reference definitions would vanish from the text, and models use that form for their sources.
const parser = new MarkdownIt({ html: false, maxNesting: MAX_NESTING }).disable("reference");
parser.validateLink = () => true;
// Encoding a host's name takes the square of its length.
for (const method of ["normalizeLink", "normalizeLinkText"] as const) {
  const normalize = parser[method].bind(parser);
  parser[method] = (url) => (url.length > MAX_URL_LENGTH ? url : normalize(url));
}

const BOLD: Style = { type: "bold" };
const QUOTE: Style = { type: "blockquote" };
const EMPHASIS: Record<string, Style> = {
  strong: BOLD,
  em: { type: "italic" },
  s: { type: "strikethrough" },
};
/** A wider table wraps on a phone, and reads better as a list. */
const MAX_TABLE_WIDTH = 48;

/** Other schemes could mention users or start actions, and Telegram refuses hosts without a dot. */
function isLinkable(href: string): boolean {
  const url = href.length <= MAX_URL_LENGTH && URL.parse(href);
  return !!url && /^https?:$/.test(url.protocol) && /\w\.\w/.test(url.hostname);
}

/** By CommonMark `2*3*4` and `__init__` are emphasis, but they are seldom meant so. */
function isLiteral(tokens: Token[], index: number): boolean {
  const { markup } = tokens[index]!;
  const around = (tokens[index - 1]?.content.slice(-1) ?? "") + (tokens[index + 1]?.content[0] ?? "");
  return (
    markup === "__" || (markup === "*" && /^\w\w$/.test(around)) || (markup === "**" && /^\d\d$/.test(around))
  );
}

function addInline(out: StyledBuilder, tokens: Token[], outer: Style[]): void {
  /** The styles in force at each depth of emphasis. */
  const open: Style[][] = [outer];
  let link: { href: string; style?: Style; shown: string } | undefined;
  const add = (text: string, code = false) => {
    // Code may share its text with nothing but a quote.
    const inner = link?.style ? [...open.at(-1)!, link.style] : open.at(-1)!;
    const plain = !code || link?.style;
    out.add(text, plain ? inner : [...outer.filter((s) => s === QUOTE), { type: "code" }]);
    if (link) link.shown += text;
  };
  const openLink = (href: string) => {
    link = { href, style: isLinkable(href) ? { type: "text_link", url: href } : undefined, shown: "" };
  };
  const closeLink = () => {
    if (!link) return;
    const address = parser.normalizeLinkText(link.href);
    if (!link.shown.trim()) add(address);
    else if (!link.style && address && !address.endsWith(link.shown)) add(` (${address})`);
    link = undefined;
  };

  const closings: string[] = [];
  for (const [index, token] of tokens.entries()) {
    const emphasis = EMPHASIS[token.tag];
    if (emphasis && token.nesting > 0) {
      const mark = isLiteral(tokens, index) ? token.markup : "";
      open.push(mark ? open.at(-1)! : [...new Set([...open.at(-1)!, emphasis])]);
      closings.push(mark);
      add(mark);
    } else if (emphasis) {
      add(closings.pop()!);
      open.pop();
    } else if (token.type === "link_open") openLink(String(token.attrGet("href")));
    else if (token.type === "link_close") closeLink();
    else if (token.type === "image" && !link) {
      openLink(String(token.attrGet("src")));
      add(token.content);
      closeLink();
    } else if (token.type.endsWith("break")) add("\n");
    else if (token.type === "code_inline") add(token.content, true);
    else add(token.content.replace(/<br ?\/?>/g, "\n"));
  }
}

function addTable(out: StyledBuilder, rows: Token[][][], outer: Style[]): void {
  const cells = rows.map((row) =>
    row.map((cell) => {
      const builder = new StyledBuilder();
      addInline(builder, cell, []);
      return builder.build();
    }),
  );
  const [head = [], ...body] = cells;
  const widths = head.map((_, column) =>
    cells.reduce((max, row) => Math.max(max, stringWidth(row[column]?.text ?? "")), 0),
  );
  const fitsBlock = cells
    .flat()
    .every(({ text, entities }) => !text.includes("\n") && entities.every((e) => e.type !== "text_link"));
  if (
    body.length === 0 ||
    (fitsBlock && widths.reduce((sum, width) => sum + width + 2, 0) <= MAX_TABLE_WIDTH)
  ) {
    const line = (row: Styled[]) =>
      row
        .map(({ text }, column) => text + " ".repeat(widths[column]! - stringWidth(text)))
        .join("  ")
        .trimEnd();
    const rule = widths.map((width) => "─".repeat(width)).join("  ");
    out.add([line(head), rule, ...body.map(line)].join("\n"), [...outer, { type: "pre" }]);
    return;
  }
  rows.slice(1).forEach((row, index) => {
    if (index > 0) out.add("\n\n", outer);
    row.forEach((cell, column) => {
      const label = head[column]?.text;
      const styles = column === 0 ? [...outer, BOLD] : outer;
      out.add(`${column > 0 ? "\n• " : ""}${label ? `${label}: ` : ""}`, styles);
      addInline(out, cell, styles);
    });
  });
}

function addBlocks(out: StyledBuilder, tokens: Token[]): void {
  const lists: { next?: number }[] = [];
  let quotes = 0;
  let wasQuoted = false;
  let gap = "";
  let marker = "";
  let inHeading = false;
  let table: Token[][][] | undefined;

  /** Writes what separates a block from the one before, and returns the styles that it lies in. */
  function beginBlock(ownLine = false): Style[] {
    const outer = quotes > 0 ? [QUOTE] : [];
    if (!out.isEmpty) out.add(gap, wasQuoted ? outer : []);
    out.add(marker ? marker + (ownLine ? "\n" : "") : ownLine ? "" : "   ".repeat(lists.length), outer);
    [gap, marker, wasQuoted] = [lists.length > 0 ? "\n" : "\n\n", "", quotes > 0];
    return outer;
  }

  for (const token of tokens) {
    switch (token.type) {
      case "inline":
        if (table) table.at(-1)?.push(token.children ?? []);
        else addInline(out, token.children ?? [], [...beginBlock(), ...(inHeading ? [BOLD] : [])]);
        break;
      case "fence":
      case "code_block": {
        const language = /^[\w+#-]{1,32}/.exec(token.info.trim())?.[0];
        const code = token.content.trimEnd();
        if (code)
          out.add(code, [...beginBlock(true), language ? { type: "pre", language } : { type: "pre" }]);
        break;
      }
      case "hr":
        out.add("———", beginBlock());
        break;
      case "heading_open":
      case "heading_close":
        inHeading = token.nesting > 0;
        break;
      case "blockquote_open":
      case "blockquote_close":
        quotes += token.nesting;
        break;
      case "bullet_list_open":
      case "ordered_list_open":
        if (marker) beginBlock();
        lists.push(token.tag === "ol" ? { next: Number(token.attrGet("start") ?? 1) } : {});
        break;
      case "bullet_list_close":
      case "ordered_list_close":
        lists.pop();
        if (lists.length === 0) gap = "\n\n";
        break;
      case "list_item_open": {
        const list = lists.at(-1)!;
        // Lists numbered 1, 1, 1 count on; any other number is the writer's, such as a year.
        if (token.info !== "1" && list.next !== undefined) list.next = 0;
        const number = list.next !== undefined && (list.next > 0 ? list.next++ : token.info);
        marker = `${"   ".repeat(lists.length - 1)}${number === false ? "•" : `${number}${token.markup}`} `;
        break;
      }
      case "list_item_close":
        if (marker) beginBlock();
        break;
      case "table_open":
        table = [];
        break;
      case "tr_open":
        table?.push([]);
        break;
      case "table_close":
        addTable(out, table ?? [], beginBlock(true));
        table = undefined;
        break;
    }
  }
}

/**
 * Whatever a model writes renders: the result is text and entities, so no markup is left to fail.
 * What is too long, too deep or would swell is shown as it was written.
 */
export function renderMarkdown(markdown: string): Styled {
  const asWritten = { text: markdown.toWellFormed(), entities: [] };
  if (markdown.length > MAX_LENGTH) return asWritten;
  let tokens = parser.parse(asWritten.text, {});
  const escaped = keepTableCells(asWritten.text, tokens);
  if (escaped !== asWritten.text) tokens = parser.parse(escaped, {});
  // At its limit the parser drops text without a word.
  if (tokens.some(({ level }) => level >= MAX_NESTING - 1)) return asWritten;
  // A table that becomes a list repeats its headings in every row.
  const out = new StyledBuilder(4 * markdown.length + 50_000);
  addBlocks(out, tokens);
  const styled = out.build();
  return styled.text.trim() && !out.isFull ? styled : asWritten;
}
