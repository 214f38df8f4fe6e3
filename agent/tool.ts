import { z } from "zod";
import type { Db } from "../db/database.ts";
import { Fault } from "../db/fault.ts";
import type { Context } from "../db/history.ts";
import type { Claim } from "../db/jobs.ts";
import type { Parcel } from "../db/outbox.ts";
import type { Place, Scope } from "../db/scopes.ts";
import type { Actor, Permission } from "./permissions.ts";

/** What started a turn, and what that allows it. */
export interface Limits {
  trigger: "person" | "schedule" | "hook";
  /** The only tools allowed beside the sending ones; absent for all. */
  tools?: string[];
}

/** The model's words, for the outbox. */
export function messageParcel(text: string, { trigger }: Limits): Parcel {
  // A preview makes Telegram fetch the address, which would let a hook's body carry data out.
  return { kind: "markdown", text, noPreview: trigger === "hook" || undefined };
}

export interface ToolContext {
  /** For a tool whose effect is `database`, the transaction that also stores its result. */
  db: Db;
  scope: Scope;
  place: Place;
  actor: Actor;
  limits: Limits;
  /** Whether both the turn's limits and its agent allow a tool. */
  grants(this: void, name: string): boolean;
  /** Fences what a tool writes outside its step, such as files. */
  claim: Claim;
  /** What the scope had when the turn began. */
  holds: Context["holds"];
  /** For an automation's turn, what the conversation calls it. */
  label?: string;
  /** For a paid message: an earlier process began this very call, and did not live to queue it. */
  wasInterrupted?: boolean;
  /** One object for the whole turn. Aborts when the turn is stopped, runs out of time or ends. */
  signal: AbortSignal;
}

export interface ToolResult {
  /** For the model. Wrap outside text with `untrusted`. */
  text: string;
  /** Workspace paths of pictures to show to the model. */
  pictures?: string[];
  /** Queued for the chat together with the result. */
  outbox?: Parcel[];
  /** What a sending tool said, for the history's search and export. */
  said?: string;
  /** Charged to the scope's quota. */
  tokens?: number;
  /** Overrides what the tool's definition implies; `awaiting` ends the turn after this step. */
  status?: "result" | "error" | "awaiting";
}

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
  /**
   * `read` runs alongside other reads and may be repeated. `database` commits with its result.
   * `external` runs at most once. `send` only queues: a note first in its step, any other message last.
   */
  effect: "read" | "database" | "external" | "send";
  /** For a `read` that writes a file, or is heavy: it runs by itself, after the calls before it and before the rest. */
  keepsOrder?(args: Record<string, unknown>): boolean;
  /** Its success tells the model nothing, so a final message may go out in the same step. */
  acknowledges?: boolean;
  /** It calls a paid service, so it is refused once the quota is spent, and is not paid for twice. */
  paid?: boolean;
  permission?: Permission;
  /** The name that grants it in an agent's or automation's list of tools, where that is not its own. */
  grant?: string;
  /** Joins the system prompt while the tool is on. */
  guide?: string;
  /** While true, requests leave it out, though a call to it still runs. */
  isHidden?(): boolean;
  /** Called as soon as the model's stream names the tool, to begin slow set-up early. */
  prepare?(context: ToolContext): void;
  run(args: unknown, context: ToolContext): Promise<ToolResult | string>;
}

/** Tools that depend on the turn. Called once at the start of each, so it must be quick. */
export type ToolSource = (context: ToolContext) => Tool[] | Promise<Tool[]>;

/** A refusal or failure, worded for the model. Other errors reach it without their message. */
export class ToolError extends Fault {}

interface ToolDefinition<Schema extends z.ZodObject> extends Omit<Tool, "parameters" | "run"> {
  schema: Schema;
  run(this: void, args: z.output<Schema>, context: ToolContext): Promise<ToolResult | string>;
}

export function defineTool<Schema extends z.ZodObject>({
  schema,
  run,
  ...tool
}: ToolDefinition<Schema>): Tool {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    // Every request pays for these bytes, and a model that oversteps a bound is told so.
    override({ jsonSchema }) {
      for (const bound of ["minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength", "default"]) {
        delete jsonSchema[bound];
      }
    },
  });
  return {
    ...tool,
    parameters,
    async run(args, context) {
      // Many models write null for an argument that they mean to leave out.
      const given = Object.entries(args as object).filter(([, value]) => value !== null);
      const parsed = schema.safeParse(Object.fromEntries(given));
      if (!parsed.success) throw new ToolError(`Bad arguments.\n${z.prettifyError(parsed.error)}`);
      return run(parsed.data, context);
    },
  };
}
