/** Gathering the settings' text from the environment and `.env`. */
import { existsSync } from "node:fs";
import { readEnvFile } from "./env-file.ts";
import { isInjected, isSetting, normalName, remarkOn, type Remark } from "./setting-names.ts";

export interface Environment {
  /** The settings that are set. Empty counts as unset. */
  values: Record<string, string>;
  remarks: Remark[];
}

type Variable = [name: string, value: string];

/** Chat programs and word processors add invisible characters and curly quotes. */
const withoutTypography = (value: string) =>
  value.replace(/^[\s\u200b-\u200f“”‘’«]+|[\s\u200b-\u200f“”‘’»]+$/g, "");

/** `docker run --env-file` passes on a line's quotes and its comment. */
function withoutFileSyntax(value: string): string {
  const quoted = /^(["'])(.*?)\1(\s+#.*)?$/s.exec(value);
  if (quoted) return quoted[2]!;
  // Inside JSON a # is text.
  return value.replace(value.startsWith("{") ? /(?<=\})\s+#[^}]*$/ : /(^#\s|\s+#).*/, "");
}

/** Data may depend on the secret, or lie in a folder, exactly as it was given. */
function isLiteral([name, value]: Variable): boolean {
  return name === "SKYE_SECRET" || (name.endsWith("_DIR") && existsSync(value));
}

/** Under their names in capitals. One that was written so comes last, and wins. */
function variablesOf(source: NodeJS.Dict<string>, tidy: (value: string) => string): Variable[] {
  const isExact = (name: string) => Number(name === normalName(name));
  return Object.keys(source)
    .sort((a, b) => isExact(a) - isExact(b))
    .map((name): Variable => [normalName(name), source[name]?.trim() ?? ""])
    .map(([name, value]): Variable => [name, isLiteral([name, value]) ? value : tidy(value)])
    .filter(([name, value]) => value && !isInjected(name, value));
}

/** A name such as `database_url` in the environment may well be another program's. */
function isForSkye(name: string): boolean {
  return name === normalName(name) || /^(skye|telegram|openai)/i.test(name);
}

/** The environment wins over `.env`. */
export function readEnvironment(): Environment {
  const file = readEnvFile();
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => isForSkye(name)));
  const variables = new Map([
    ...variablesOf(file.variables, withoutTypography),
    ...variablesOf(inherited, (value) => withoutTypography(withoutFileSyntax(value))),
  ]);
  const values = Object.fromEntries([...variables].filter(([name]) => isSetting(name)));
  const others = [...variables.keys()].filter((name) => !isSetting(name));
  return { values, remarks: [...file.remarks, ...others.flatMap((name) => remarkOn(name, values) ?? [])] };
}
