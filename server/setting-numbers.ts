/** Numbers in settings, as people type them: `1,000,000`, `2M`, `30d`, `512 MB`. */
import { z } from "zod";

export interface Measure {
  /** Each unit's spellings, and its worth in the setting's own unit. */
  units: Record<string, number>;
  expected: string;
  isWhole?: boolean;
}

const DAY_SECONDS = 86_400;

export const COUNT: Measure = {
  units: { k: 1e3, m: 1e6 },
  expected: "a whole number, such as 8, 64000 or 2M",
  isWhole: true,
};
export const PORT: Measure = { units: {}, expected: "a port number", isWhole: true };
export const RATE: Measure = { units: { "/s": 1 }, expected: "a number of messages a second" };
export const SECONDS: Measure = {
  units: {
    ms: 0.001,
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": DAY_SECONDS,
  },
  expected: "a number of seconds, or a time such as 90s, 15m or 1h",
};
// No `m`, which could be minutes or months.
export const DAYS: Measure = {
  units: { "h hr hrs hour hours": 1 / 24, "d day days": 1, "w week weeks": 7, "y year years": 365 },
  expected: "a number of days, or a time such as 12h, 30d or 2w",
};
export const MEGABYTES: Measure = {
  units: { "k kb ki kib": 1 / 1024, "m mb mi mib": 1, "g gb gi gib": 1024, "t tb ti tib": 1024 ** 2 },
  expected: "a number of megabytes, or a size such as 512MB or 2GB",
};

const NO_LIMIT = /^(off|never|unlimited)$/i;
const DIGITS_AND_UNIT = /^([+-]?[\d.,_'’\s]*\d(?:e\d+)?)\s*(\D*)$/i;
/** A thousand in one country, and a fraction in the next. */
const AMBIGUOUS = /^[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED = /^[1-9]\d{0,2}([.,_'’\s])\d{3}(\1\d{3})*$/;

/** The number, or what is wrong with the text. */
function readNumber(text: string, { units, expected, isWhole }: Measure): number | string {
  const [, digits = "", unit = ""] = DIGITS_AND_UNIT.exec(text.toLowerCase()) ?? [];
  const worth = unit ? Object.entries(units).find(([names]) => names.split(" ").includes(unit))?.[1] : 1;
  if (!digits || !worth) return `must be ${expected}`;
  const isPlainThousands = isWhole && !unit && digits.includes(",");
  if (AMBIGUOUS.test(digits) && !isPlainThousands) {
    return "has a point or comma that could mark thousands or a fraction. Write 1500 or 1.5, not 1.500";
  }
  const plain = GROUPED.test(digits) ? digits.replace(/\D/g, "") : digits.replace(",", ".");
  // Rounded, because 1.1 times 1000 is not quite 1100.
  const value = Number((Number(plain.replaceAll("_", "")) * worth).toPrecision(15));
  return Number.isFinite(value) && (!isWhole || Number.isInteger(value)) ? value : `must be ${expected}`;
}

export function amount(measure: Measure, min: number, max = Infinity): z.ZodType<number, string> {
  return z
    .string()
    .transform((text, context) => {
      // For a limit that may be 0, that is how it is lifted.
      const read = min === 0 && measure !== PORT && NO_LIMIT.test(text) ? 0 : readNumber(text, measure);
      if (typeof read === "number") return read;
      context.addIssue(read);
      return z.NEVER;
    })
    .pipe(z.number().min(min, `must be at least ${min}`).max(max, `must be at most ${max}`));
}
