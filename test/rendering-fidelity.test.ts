import t from "tap";
import { renderMarkdown } from "../routes/telegram/markdown.ts";

const shown = (markdown) => renderMarkdown(markdown).text;

t.test("a list keeps the writer's numbers, unless all are 1", async (t) => {
  for (const list of ["3. a\n2. b\n1. c", "0. a\n1. b\n2. c", "1. a\n2. b\n1. c\n2. d"])
    t.equal(shown(list), list);
  t.equal(shown("1. a\n1. b\n1. c"), "1. a\n2. b\n3. c");
});

t.test("products and names are not emphasis", async (t) => {
  for (const text of ["2*3*4 = 24", "a*b*c", "2**3**4", "open __init__.py"])
    t.same(renderMarkdown(text), { text, entities: [] });
  t.equal(shown("**2*3*4** *so* за**мо**к 这是*重点*"), "2*3*4 so замок 这是重点");
});

t.test("no cell of a table is dropped", async (t) => {
  t.match(shown("| Code | Means |\n|-|-|\n| `a || b` | either |"), /a \|\| b +either/);
  t.match(shown("> a | b\n> -|-\n> 1 | 2 | 3 |"), /1 +2 \| 3$/);
  t.equal(shown("```\n|a|\n|-|\n|`b|c`|d|\n```"), "|a|\n|-|\n|`b|c`|d|");
});
