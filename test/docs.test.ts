import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import t from "tap";
import { packagePath } from "../db/package.ts";
import { commands } from "../routes/telegram/commands/index.ts";
import { SETTINGS } from "../server/settings.ts";

const read = (path) => readFileSync(packagePath(path), "utf8");
const names = Object.keys(SETTINGS.shape).sort();
const defaults = SETTINGS.parse({});

t.test(".env.example has every setting, with its real default", async (t) => {
  // What follows the Compose heading is read by compose.yaml alone.
  const lines = [
    ...read(".env.example")
      .split("# Compose")[0]
      .matchAll(/^(?:# )?([A-Z_]+)=(.*)$/gm),
  ];
  t.same(lines.map(([, name]) => name).sort(), names);
  t.same(
    SETTINGS.parse(
      Object.fromEntries(lines.filter((line) => line[2]).map(([, name, value]) => [name, value])),
    ),
    defaults,
  );
});

t.test("the settings page has every setting, with its real default", async (t) => {
  const tables = read("docs/settings.md")
    .split("\n")
    .filter((line) => line.startsWith("| `"));
  const listed = tables.flatMap((row) => row.match(/(?<=\| `)[A-Z_]+(?=` \|)/g));
  t.same(
    listed.sort((a, b) => (a < b ? -1 : 1)),
    names,
  );
  for (const [name, value] of Object.entries(defaults)) {
    const shown = typeof value === "object" ? Object.values(value).join() : String(value);
    if (shown) t.match(tables.join("\n"), `| \`${name}\` | \`${shown}\` |`);
  }
});

t.test("the users' guide has every command", async (t) => {
  t.same(
    commands.map(({ name }) => name).filter((name) => !read("docs/users.md").includes(`\`/${name}`)),
    [],
  );
});

t.test("links between pages lead somewhere", async (t) => {
  const pages = ["README.md", ...readdirSync(packagePath("docs")).map((name) => `docs/${name}`)];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, to]) => join(dirname(page), to)),
  );
  t.ok(links.length > 10);
  t.same(
    links.filter((path) => !existsSync(packagePath(path))),
    [],
  );
});
