import { Fault } from "../../db/fault.ts";
import { ToolError } from "../../agent/tool.ts";

/** Only a fault makes `skye doctor` fail. A detail says what was found and how to mend it. */
export interface Finding {
  part: string;
  level: "ok" | "off" | "warning" | "fault";
  detail: string;
}

export type Verdict = Omit<Finding, "part">;

export const ok = (detail: string): Verdict => ({ level: "ok", detail });
export const off = (detail: string): Verdict => ({ level: "off", detail });
export const warning = (detail: string): Verdict => ({ level: "warning", detail });
export const fault = (detail: string): Verdict => ({ level: "fault", detail });

export const TIMEOUT_MS = 30_000;

/** Why something failed, as a sentence that quotes no secret. */
export function reasonFor(error: unknown): string {
  if (error instanceof Fault || error instanceof ToolError) return error.message.replace(/(?<![.?])$/, ".");
  const { code, cause, name } = error as NodeJS.ErrnoException;
  const detail = [code, (cause as NodeJS.ErrnoException | undefined)?.code, name].find(
    (one) => typeof one === "string",
  );
  return `It failed (${detail}).`;
}

/** Runs one check. If it throws, `remedy` follows the reason. */
export async function examine(part: string, check: () => Promise<Verdict>, remedy = ""): Promise<Finding> {
  return {
    part,
    ...(await check().catch((error: unknown) => fault(`${reasonFor(error)} ${remedy}`.trim()))),
  };
}
