/** The chaos run proper: traffic and faults together, then the checks. */
import { check } from "./checks.ts";
import { ALL_BLOWS, wreakHavoc } from "./faults.ts";
import { sendTraffic } from "./traffic.ts";
import { calmDown, openWorld } from "./world.ts";

export async function storm(t, { size = 10_000, rate = 100, blows = ALL_BLOWS, ...options }) {
  const world = await openWorld(t, {
    chats: Math.min(1000, Math.max(10, Math.round(size / 25))),
    ...options,
  });
  let isBusy = true;
  await Promise.all([
    sendTraffic(world, { size, seconds: size / rate }).finally(() => (isBusy = false)),
    blows.length > 0 && wreakHavoc(world, blows, () => isBusy),
  ]);
  await calmDown(world);
  await check(world);
  return world;
}
