/** A memory cap for one process and all that it starts, as a control group. Linux and root only. */
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { until } from "../../support/util.ts";

const V1 = { root: "/sys/fs/cgroup/memory", limit: "memory.limit_in_bytes", events: "memory.oom_control" };
const V2 = { root: "/sys/fs/cgroup", limit: "memory.max", events: "memory.events" };

export function createCap(bytes) {
  const groups = readFileSync("/proc/self/cgroup", "utf8");
  const own = /:memory:(.*)/.exec(groups)?.[1];
  const { root, limit, events } = own ? V1 : V2;
  // In version 2 a group that has processes cannot limit its children, so the new one goes beside it.
  const dir = join(root, own ?? dirname(/^0::(.*)/m.exec(groups)[1]), `skye-hog-${process.pid}`);
  try {
    mkdirSync(dir);
    writeFileSync(join(dir, limit), String(bytes));
  } catch (error) {
    throw new Error("The hog run needs Linux and root, to make a control group.", { cause: error });
  }
  if (existsSync(join(dir, "memory.swap.max"))) writeFileSync(join(dir, "memory.swap.max"), "0");
  if (existsSync(join(dir, "memory.swappiness"))) writeFileSync(join(dir, "memory.swappiness"), "0");
  const read = (file) => readFileSync(join(dir, file), "utf8");
  return {
    add: (pid) => writeFileSync(join(dir, "cgroup.procs"), String(pid)),
    kills: () => Number(/^oom_kill (\d+)/m.exec(read(events))[1]),
    /** What its processes hold together, without the file cache that the system can take back. */
    heldBytes: () =>
      [...read("memory.stat").matchAll(/^(?:rss|anon|shmem) (\d+)/gm)].reduce(
        (sum, [, n]) => sum + Number(n),
        0,
      ),
    async remove() {
      await until(() => read("cgroup.procs") === "", "the control group to empty");
      rmdirSync(dir);
    },
  };
}
