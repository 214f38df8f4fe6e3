import { Fault } from "../../db/fault.ts";
import { missingSettings, parseConfig } from "../config.ts";
import { checkDatabase } from "../doctor/database.ts";
import { fault, ok, warning, type Finding } from "../doctor/finding.ts";
import { checkModels } from "../doctor/models.ts";
import { checkCode, checkServers, checkServices } from "../doctor/services.ts";
import { checkTelegram } from "../doctor/telegram.ts";
import { readEnvironment, SETTINGS } from "../settings.ts";

const MARKS = { ok: "✓", off: "-", warning: "!", fault: "✗" };
/** The launcher and compose.yaml read these. */
const READ_ELSEWHERE = ["SKYE_TOOLCHAIN_DIR", "SKYE_REPLICAS", "SKYE_HOST_PORT"];

function checkSettings(env: Record<string, string>): Finding[] {
  const unknown = Object.keys(env).filter(
    (name) => name.startsWith("SKYE_") && !(name in SETTINGS.shape) && !READ_ELSEWHERE.includes(name),
  );
  const verdicts = [
    ...missingSettings(env, ["telegram", "model"]).map((name) =>
      fault(`${name} is missing. Set it in .env.`),
    ),
    ...unknown.map((name) => warning(`${name} is not a setting. Look up its spelling in docs/settings.md.`)),
  ];
  return (verdicts.length > 0 ? verdicts : [ok("All are valid.")]).map((one) => ({
    part: "Settings",
    ...one,
  }));
}

export async function doctor(): Promise<void> {
  const env = readEnvironment();
  const config = parseConfig(env, []);
  // All run at once, and are told in this order.
  const checks = [
    Promise.resolve(checkSettings(env)),
    checkDatabase(config),
    ...(missingSettings(env, ["telegram"]).length > 0 ? [] : [checkTelegram(config)]),
    ...(missingSettings(env, ["model"]).length > 0 ? [] : [checkModels(config)]),
    checkServices(config),
    checkServers(config),
    checkCode(config),
  ];
  let faults = 0;
  for (const check of checks) {
    for (const { part, level, detail } of await check) {
      console.log(`${MARKS[level]} ${part.padEnd(15)}${detail}`);
      if (level === "fault") faults++;
    }
  }
  if (faults > 0)
    throw new Fault(`${faults} ${faults === 1 ? "fault" : "faults"} to mend, marked ${MARKS.fault}.`);
  console.log("\nNo faults.");
}
