import * as fc from "fast-check";
import t from "tap";
import { renderMarkdown } from "../routes/telegram/markdown.ts";
import { splitStyled } from "../routes/telegram/split.ts";
import { holds } from "./support/fuzz.ts";
import { checkText } from "./support/telegram-rules.ts";

const OPENERS = [
  "> ",
  "- ",
  "1. ",
  "> - ",
  "*",
  "**",
  "*a ",
  "**_",
  "~~a ",
  "[",
  "![",
  "[a](",
  "a`",
  "<",
  "|",
  "\\",
];
const CLOSERS = ["", "*", " a*", "_**", " a~~", "]", "](x)", ")", "`", "|", "\n"];

/** What is wrong with the rendering of `middle` between two words, if anything. */
function faultIn(middle) {
  const markdown = `first\n\n${middle}\n\nlast`;
  const whole = renderMarkdown(markdown);
  const parts = splitStyled(whole);
  if (!/^first.*kept.*last$/s.test(whole.text)) return "text was lost";
  if (whole.text.length > 5 * markdown.length + 50_000) return "the text swelled";
  return parts.map((part) => checkText(part)).find(Boolean);
}

t.test("no depth of nesting loses a word", async (t) => {
  const depth = fc.oneof(fc.nat(40), fc.nat(1500));
  const nested = fc
    .tuple(fc.constantFrom(...OPENERS), fc.constantFrom(...CLOSERS), depth)
    .map(([opener, closer, times]) => `${opener.repeat(times)} kept ${closer.repeat(times)}`);
  await holds(
    t,
    fc.property(nested, (middle) => !faultIn(middle)),
    300,
  );
});

t.test("huge and lopsided texts stay whole and in proportion", async (t) => {
  const distinct = Array.from({ length: 90_000 }, (_, at) => String.fromCharCode(0x4e00 + (at % 20_000)));
  for (const [name, middle] of Object.entries({
    "a long heading over many rows": `|${"h".repeat(45_000)}|\n|-|\n${"kept\n".repeat(9000)}`,
    "many columns over short rows": `${"|a".repeat(250)}\n${"|-".repeat(250)}\n${"kept\n".repeat(250)}`,
    "many deep lists": `${"- ".repeat(14)}kept\n`.repeat(2500),
    "deep emphasis": `${"*a ".repeat(15_000)}kept${" a*".repeat(15_000)}`,
    "a style on every word": "**kept** `a` ".repeat(7000),
    "a link with an endless host": `[kept](https://${distinct.join("")}.invalid)`,
    "one endless character": `kept${"\u0301".repeat(90_000)}`,
    "the longest reply": "**kept** [".repeat(100_000),
  }))
    t.equal(faultIn(middle), undefined, name);
});
