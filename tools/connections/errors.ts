import { ToolError } from "../../agent/tool.ts";

/** For the model. People get the same reasons in their own language. */
const REASONS = {
  blocked: "The connection's address is not on the public internet.",
  unreachable: "The connection's server cannot be reached, or failed. The call may not have run.",
  timeout: "The connection's server did not answer in time. The call may still have run.",
  unauthorized:
    "The connection's server refuses its credentials. Its owner can add it again with /connections.",
  signIn: "The connection needs a new sign-in. Its owner can refresh it in /connections.",
  notMcp: "The connection's server does not answer as an MCP server.",
  tooLarge: "The server's answer is too large.",
  withdrawn: "This connection is no longer available in this chat.",
};

export type Reason = keyof typeof REASONS;

export class ConnectionError extends ToolError {
  readonly reason: Reason;
  /** The HTTP status, where the server refused the request outright. */
  readonly status: number | undefined;

  constructor(reason: Reason, status?: number) {
    super(REASONS[reason]);
    this.reason = reason;
    this.status = status;
  }
}
