import { hash } from "node:crypto";

/** Seeded choices. Each `name` has a sequence of its own, so that one part's timing shifts no other's. */
export function diceFor(seed, name) {
  let throws = 0;
  const fraction = () => hash("sha1", `${seed} ${name} ${throws++}`, "buffer").readUInt32BE() / 2 ** 32;
  const between = (low, high) => low + Math.floor(fraction() * (high - low + 1));
  return {
    between,
    chance: (odds) => fraction() < odds,
    pick: (list) => list[between(0, list.length - 1)],
    shuffle: (list) =>
      list
        .map((item) => ({ item, place: fraction() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}

/** `{ a: 2, b: 1 }` as `["a", "a", "b"]`. */
export const weighted = (shares) =>
  Object.entries(shares).flatMap(([name, share]) => Array.from({ length: share }, () => name));
