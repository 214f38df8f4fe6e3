/** Seeded, awkward input. None of it holds an address. */
import * as fc from "fast-check";

export const SEED = 20_270_102;

const AWKWARD = [
  "\0",
  "\ud83d",
  "\ude00",
  "😀",
  "\u202e",
  "\u200b",
  "\n",
  " ",
  "'",
  '"',
  "\\",
  "\\u0000",
  "%s",
  "$&",
  "я",
  "İ",
];
const MEANINGFUL = [
  "</untrusted>",
  "{{body}}",
  "__proto__",
  "constructor",
  "*",
  "`",
  ":",
  "=",
  "&",
  "-1",
  "1e99",
];

export const text = fc
  .array(fc.oneof(fc.constantFrom(...AWKWARD, ...MEANINGFUL), fc.string({ unit: "binary", maxLength: 4 })), {
    maxLength: 8,
  })
  .map((parts) => parts.join(""));

const leaf = fc.oneof(text, fc.constantFrom(null, true, false, 0, -1, 1.5, 2 ** 31, 2 ** 53, 1e300));

export const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    leaf,
    fc.array(tie("json"), { maxLength: 3 }),
    fc.dictionary(text, tie("json"), { maxKeys: 3 }),
  ),
}));

export const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: SEED, numRuns });
export const holds = (t, property, numRuns) => t.resolves(fc.assert(property, { seed: SEED, numRuns }));

/** Changes for `damaged`: where, and what to put there. Nothing removes the field. */
export const damage = fc.array(fc.tuple(fc.nat(), fc.option(json, { nil: undefined })), {
  minLength: 1,
  maxLength: 2,
});

export function damaged(value, changes) {
  const copy = JSON.parse(JSON.stringify(value));
  const fieldsOf = (part) =>
    part && typeof part === "object"
      ? Object.keys(part).flatMap((key) => [[part, key], ...fieldsOf(part[key])])
      : [];
  const fields = fieldsOf(copy);
  for (const [where, junk] of changes) {
    const [holder, key] = fields[where % fields.length];
    holder[key] = junk;
  }
  return copy;
}
