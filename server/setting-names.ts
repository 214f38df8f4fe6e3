/** Which variables are settings, which are someone else's, and which are mistakes. */
import { closest, distance } from "fastest-levenshtein";
import { SETTINGS } from "./settings.ts";

/** A fault stops a command, and a warning does not. Neither quotes a value. */
export interface Remark {
  level: "fault" | "warning";
  detail: string;
}

const NAMES = Object.keys(SETTINGS.shape);
/** The launcher and compose.yaml read these. */
const READ_ELSEWHERE = ["SKYE_TOOLCHAIN_DIR", "SKYE_REPLICAS", "SKYE_HOST_PORT"];
/** Names that other programs use for the same things. */
const ALIASES: Record<string, string> = {
  BOT_TOKEN: "TELEGRAM_BOT_TOKEN",
  TELEGRAM_TOKEN: "TELEGRAM_BOT_TOKEN",
  OPENAI_API_BASE: "OPENAI_BASE_URL",
  OPENAI_MODEL: "SKYE_MODEL",
};
const MAX_SLIPS = 3;

export const normalName = (name: string): string => name.toUpperCase().replace(/[-.]/g, "_");

export const isSetting = (name: string): boolean => NAMES.includes(name);

/** Kubernetes sets these for each service. For one called `skye` that includes `SKYE_PORT=tcp://…`. */
export function isInjected(name: string, value: string): boolean {
  return (
    /_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP|SCTP)/.test(name) ||
    (name.endsWith("_PORT") && /^(tcp|udp|sctp):\/\//.test(value))
  );
}

function meantBy(name: string): string | undefined {
  const exact = [ALIASES[name] ?? "", `SKYE_${name}`, name.replace(/^SKYE_/, "")].find(isSetting);
  if (exact) return exact;
  const nearest = closest(name, NAMES);
  const allowed = Math.min(MAX_SLIPS, Math.round(nearest.replace(/^[A-Z]+_/, "").length / 3));
  return distance(name, nearest) <= allowed ? nearest : undefined;
}

/**
 * What to say of a variable that is not a setting. It is a fault only where it is plainly Skye's, and the
 * setting that was meant would silently keep its default.
 */
export function remarkOn(name: string, settings: Record<string, string>): Remark | undefined {
  if (READ_ELSEWHERE.includes(name)) return undefined;
  const isOurs = name.startsWith("SKYE_");
  // Single words, such as HOST and PORT, are in many environments.
  const meant = name.includes("_") ? meantBy(name) : undefined;
  if (meant && !(meant in settings)) {
    return {
      level: isOurs ? "fault" : "warning",
      detail: `${name} is not a setting. Did you mean ${meant}?`,
    };
  }
  if (!isOurs) return undefined;
  return { level: "warning", detail: `${name} is not a setting. Look up its spelling in docs/settings.md.` };
}
