const BLOCKS = "p,div,li,tr,br,pre,h1,h2,h3,h4,h5,h6";

async function parse(html: string): Promise<Document> {
  const { parseHTML } = await import("linkedom");
  // Unlike a browser, this parser does not supply the tags that a page leaves out.
  return parseHTML(
    /<body[\s>]/i.test(html) && /<html[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`,
  ).document;
}

/** All of a document's text, with its headings, lists, links and table rows marked. */
export async function outlineOf(html: string): Promise<string> {
  const { body } = await parse(html);
  const all = (selector: string) => [...body.querySelectorAll(selector)];
  for (const hidden of all("script,style,template,svg")) hidden.remove();
  for (const link of all("a[href^=http]")) link.append(` (${link.getAttribute("href")})`);
  for (const heading of all("h1,h2,h3,h4,h5,h6"))
    heading.prepend(`${"#".repeat(Number(heading.tagName[1]))} `);
  for (const list of all("ul,ol")) {
    list.before("\n");
    for (const [index, item] of [...list.children].entries())
      item.prepend(list.tagName === "OL" ? `${index + 1}. ` : "- ");
  }
  for (const block of all(BLOCKS)) block.after("\n");
  for (const row of all("tr").reverse()) {
    row.textContent = `| ${[...row.children].map((cell) => cell.textContent.replace(/\s+/g, " ").trim()).join(" | ")} |`;
  }
  return body.textContent
    .split("\n")
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .join("\n");
}

/** A page's main content as Markdown. */
export async function readableOf(html: string, url: string): Promise<string> {
  const { Defuddle } = await import("defuddle/node");
  // Without `useAsync: false` it asks third parties about some pages, around the guard.
  const options = { markdown: true, useAsync: false, removeImages: true };
  const { title, content } = await Defuddle(await parse(html), url, options);
  const text = content.trim() || (await outlineOf(html)) || "[The page shows no text without JavaScript.]";
  return title ? `# ${title}\n\n${text}` : text;
}
