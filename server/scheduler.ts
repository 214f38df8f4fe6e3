import type { Edge } from "../routes/edge.ts";
import type { Leader } from "./loops.ts";

export async function runScheduler(_edge: Edge, _leader: Leader): Promise<void> {}
