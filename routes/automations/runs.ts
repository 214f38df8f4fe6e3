import type { Work } from "../../agent/work.ts";
import type { Edge } from "../edge.ts";

export async function runAutomation(_edge: Edge, work: Work): Promise<void> {
  await work.commit({ end: { outcome: "done" } });
}
