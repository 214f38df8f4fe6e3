import type { ServerTool } from "../../db/connections.ts";
import type { Address } from "./mcp.ts";

/** An MCP server as one scope may use it: a person's connection, or one of the operator's. */
export interface Server {
  /** Unique in the installation, and never used again for another. */
  key: string;
  name: string;
  /** Both null for the operator's. */
  connectionId: number | null;
  ownerId: number | null;
  tools: ServerTool[];
  listedAt: number;
  address(this: void): Promise<Address>;
  secrets(): Promise<string[]>;
  saveTools(tools: ServerTool[]): Promise<void>;
}
