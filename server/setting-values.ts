/** Words, lists and paths in settings, as people type them. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { z } from "zod";

type Reader<Value> = z.ZodType<Value, string>;

const OFF = /^(off|none|no|false|disabled?|0)$/i;
const ON = /^(on|yes|true|enabled?|1)$/i;
const HOME = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/;

export function oneOf<const Values extends string[]>(...values: Values): Reader<Values[number]> {
  return z
    .string()
    .toLowerCase()
    .pipe(z.enum(values as string[], `must be one of ${values.join(", ")}`));
}

/** Reads `off` and its synonyms as `off`, and all else with `reader`. */
export function switchable<Value, const Off>(reader: Reader<Value>, off: Off): Reader<Value | Off> {
  return z
    .string()
    .transform((value) => (OFF.test(value) ? undefined : value))
    .pipe(reader.optional())
    .transform((value) => value ?? off);
}

export const modelName = z
  .string()
  .refine((value) => !ON.test(value) && !OFF.test(value), "must be a model's name");

/** Items stand between commas or semicolons, and may be written as in JSON. */
export function itemsOf(value: string): string[] {
  return value
    .replace(/^\[(.*)\]$/s, "$1")
    .split(/[,;]/)
    .map((item) => item.trim().replace(/^["']|["']$/g, ""))
    .filter(Boolean);
}

/** For items that hold no spaces, which may then separate them too. */
export function wordsOf(value: string): string[] {
  return itemsOf(value).flatMap((item) => item.split(/\s+/));
}

/** No shell has read `.env`, so the home folder is put in here. */
export const path = z
  .string()
  .refine(
    (value) => !(HOME.test(value) && existsSync(value)),
    "means your home folder, but a folder with that very name is here and may hold data. Move it there, or begin the path with ./",
  )
  .transform((value) => value.replace(HOME, homedir))
  .refine(
    (value) => !/^(~|\$[{\w]|%\w+%)|\$\{/.test(value) || existsSync(value),
    "has a variable or ~name, which Skye does not expand. Write the path in full",
  );

export const url = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL" })
  .transform((value) => value.replace(/^https?/i, (scheme) => scheme.toLowerCase()).replace(/\/+$/, ""));

export const jsonObject = z.string().transform((value, context) => {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(value));
  } catch {
    context.addIssue("must be a JSON object");
    return z.NEVER;
  }
});
