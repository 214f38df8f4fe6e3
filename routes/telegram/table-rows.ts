import type { Token } from "markdown-it";

const PIPES = /(?<!\\)\|/g;

function keepRow(row: string, columns: number): string {
  const cells = row.replace(/`[^`]+`/g, (code) => code.replace(PIPES, "\\|")).split(PIPES);
  const closing = cells.at(-1)!.trim() ? [] : cells.splice(-1);
  const last = /^[\s>]*$/.test(cells[0] ?? "") ? columns : columns - 1;
  const rest = cells.splice(last);
  return [...cells, ...(rest.length > 0 ? [rest.join("\\|")] : []), ...closing].join("|");
}

/** The parser drops cells that have no heading, so this escapes the pipes that would make them. */
export function keepTableCells(markdown: string, tokens: Token[]): string {
  let lines: string[] | undefined;
  let columns = 0;
  for (const { type, map } of tokens) {
    if (type === "table_open") columns = 0;
    if (type === "th_open") columns++;
    if (type !== "tr_open" || !map || columns === 0) continue;
    lines ??= markdown.split(/\r\n?|\n/);
    lines[map[0]] = keepRow(lines[map[0]]!, columns);
  }
  return lines?.join("\n") ?? markdown;
}
