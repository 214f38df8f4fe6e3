import { z } from "zod";
import { defineTool, type Tool, type ToolContext } from "../../agent/tool.ts";
import type { SandboxSettings } from "../settings.ts";
import type { Program } from "./container.ts";

const source = z
  .string()
  .min(1)
  .max(200_000)
  .refine((text) => !text.includes("\0"), "must not contain NUL");

export function codeTools(
  { network, timeoutMs }: SandboxSettings,
  prepare: (context: ToolContext) => void,
  execute: (program: Program, context: ToolContext) => Promise<string>,
): Tool[] {
  const limits = `${timeoutMs / 1000} s limit${network === "none" ? ", no network" : ""}`;
  return [
    defineTool({
      name: "shell_exec",
      description: `Run bash in /workspace, in a fresh container (${limits}). Only files there last.`,
      effect: "external",
      schema: z.object({ command: source }),
      prepare,
      run: ({ command }, context) => execute({ interpreter: "bash", source: command }, context),
    }),
    defineTool({
      name: "python",
      description:
        `Run a Python script in /workspace (${limits}). Print results; variables do not last, files do. ` +
        "Has pandas, scipy, sympy, matplotlib, openpyxl, docx, pypdf, reportlab, PIL.",
      effect: "external",
      schema: z.object({ code: source }),
      prepare,
      run: ({ code }, context) => execute({ interpreter: "python3", source: code }, context),
    }),
  ];
}
