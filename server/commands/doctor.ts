import { Fault } from "../../db/fault.ts";
import { missingSettings, parseConfig } from "../config.ts";
import { checkDatabase } from "../doctor/database.ts";
import { fault, ok, type Finding } from "../doctor/finding.ts";
import { checkModels } from "../doctor/models.ts";
import { checkCode, checkServers, checkServices } from "../doctor/services.ts";
import { checkTelegram } from "../doctor/telegram.ts";
import { readEnvironment, type Environment } from "../environment.ts";

const MARKS = { ok: "✓", off: "-", warning: "!", fault: "✗" };

function checkSettings({ values, remarks }: Environment): Finding[] {
  const verdicts = [
    ...missingSettings(values, ["telegram", "model"]).map((name) =>
      fault(`${name} is missing. Set it in .env.`),
    ),
    ...remarks,
  ];
  return (verdicts.length > 0 ? verdicts : [ok("All are valid.")]).map((one) => ({
    part: "Settings",
    ...one,
  }));
}

export async function doctor(): Promise<void> {
  const environment = readEnvironment();
  const env = environment.values;
  const config = parseConfig(env, []);
  // All run at once, and are told in this order.
  const checks = [
    Promise.resolve(checkSettings(environment)),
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
