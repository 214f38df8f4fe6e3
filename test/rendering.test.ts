import * as fc from "fast-check";
import t from "tap";
import { renderMarkdown } from "../routes/telegram/markdown.ts";
import { splitStyled } from "../routes/telegram/split.ts";
import { checkText } from "./support/telegram-rules.ts";

const MARKS = [
  "*",
  "**",
  "_",
  "~~",
  "`",
  "```",
  "\n```js\n",
  "\n",
  "\n\n",
  "\n> ",
  "\n# ",
  "\n- ",
  "\n  - ",
  "\n1. ",
  "    ",
  " ",
  "|",
  "\n|-|-|\n",
  "---",
  "[",
  "]",
  "](https://example.com/a)",
  "](tg://x)",
  "![",
  "<b>",
  "&amp;",
  "\\",
  "😀",
  "👩‍👩‍👧",
  "\ud83d",
  "я",
];
const noise = fc.array(fc.oneof(fc.constantFrom(...MARKS), fc.string({ unit: "binary", maxLength: 5 })), {
  maxLength: 60,
  size: "max",
});
const markdown = fc
  .tuple(noise, fc.constantFrom(1, 1, 1, 150))
  .map(([parts, times]) => parts.join("").repeat(times));
const squash = (text) => text.replace(/\s/g, "");
const holds = (t, property) => t.resolves(fc.assert(property, { seed: 20_270_102, numRuns: 600 }));

t.test("whatever a model writes, Telegram takes every part, and splitting loses only space", async (t) => {
  await holds(
    t,
    fc.property(markdown, (text) => {
      const whole = renderMarkdown(text);
      const parts = splitStyled(whole);
      const fault = parts.map((part) => checkText(part)).find(Boolean);
      if (fault) throw new Error(fault);
      return (
        squash(parts.map((part) => part.text).join("")) === squash(whole.text) &&
        (!text.trim() || parts.length > 0)
      );
    }),
  );
});

t.test("splitting keeps each style on the same text", async (t) => {
  const under = ({ text, entities }, type) =>
    squash(
      entities
        .filter((entity) => entity.type === type)
        .map(({ offset, length }) => text.slice(offset, offset + length))
        .join(""),
    );
  await holds(
    t,
    fc.property(markdown, fc.integer({ min: 20, max: 500 }), (text, size) => {
      const whole = renderMarkdown(text.slice(0, 3000));
      const parts = splitStyled(whole, size);
      return ["bold", "pre", "code", "text_link"].every(
        (type) => parts.map((part) => under(part, type)).join("") === under(whole, type),
      );
    }),
  );
});

t.test("every word of well-formed Markdown is shown, in order", async (t) => {
  const forms = [
    "W",
    "**W**",
    "_W_",
    "`W`",
    "[W](https://example.com)",
    "![W](x.png)",
    "# W",
    "> W",
    "- W",
    "7. W",
    "- a\n  - W",
    "```\nW\n```",
    "|h|\n|-|\n|W|",
    "[1]: https://example.com/W",
    "<W>",
  ];
  await holds(
    t,
    fc.property(fc.array(fc.constantFrom(...forms), { minLength: 1, maxLength: 200 }), (chosen) => {
      const { text } = renderMarkdown(
        chosen.map((form, index) => form.replace("W", `w${index}w`)).join("\n\n"),
      );
      return text.match(/w\d+w/g).join() === chosen.map((_, index) => `w${index}w`).join();
    }),
  );
});
