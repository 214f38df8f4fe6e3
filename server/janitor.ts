import { deleteExpired } from "../db/expiry.ts";
import type { Edge } from "../routes/edge.ts";
import { onTicks, type Leader } from "./loops.ts";

export function runJanitor(edge: Edge, { signal }: Leader): Promise<void> {
  return onTicks("janitor", edge.log, signal, "*/10 * * * *", () => deleteExpired(edge.db));
}
