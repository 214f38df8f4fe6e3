/** The Etc zones have whole hours only. None of these changes its clocks. */
const ODD_OFFSETS: Record<string, string> = {
  "3:30": "Asia/Tehran",
  "4:30": "Asia/Kabul",
  "5:30": "Asia/Kolkata",
  "5:45": "Asia/Kathmandu",
  "6:30": "Asia/Yangon",
  "9:30": "Australia/Darwin",
};

function resolve(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** The IANA zone for a name as people type it: `Europe/Berlin`, `new york` or `UTC+3`. */
export function canonicalTimezone(text: string): string | undefined {
  const name = text.trim().replace(/\s+/g, "_");
  const odd = ODD_OFFSETS[/^(?:utc|gmt)?_?\+0?(\d+:\d\d)$/i.exec(name)?.[1] ?? ""];
  if (odd) return resolve(odd);
  const offset = /^(?:utc|gmt)?_?([+−-])_?0?(\d{1,2})(?::00)?$/i.exec(name);
  // The Etc zones have their signs reversed.
  if (offset) return resolve(`Etc/GMT${offset[1] === "+" ? "-" : "+"}${offset[2]}`);
  if (/^(utc|gmt)$/i.test(name) || name.includes("/")) return resolve(name);
  // Abbreviations such as IST or CST each mean several zones, so only cities are looked up.
  const areas = ["Europe", "America", "Asia", "Africa", "Australia", "Pacific", "Atlantic", "Indian"];
  return areas.map((area) => resolve(`${area}/${name}`)).find(Boolean);
}
