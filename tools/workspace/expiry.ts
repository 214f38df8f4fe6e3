export const DAY_MS = 86_400_000;
const NOTICE_MS = 7 * DAY_MS;

export type Verdict = { kind: "keep" | "warned" | "delete" } | { kind: "warn"; deleteAt: number };

/**
 * What to do with a workspace. However long it has been idle, it goes only once the chat has had its full notice,
 * so neither downtime nor a clock that jumps deletes anything unannounced. Times are in milliseconds.
 */
export function expiryVerdict(state: {
  now: number;
  usedAt: number;
  warnedAt?: number;
  ttlDays: number;
}): Verdict {
  const { now, usedAt, warnedAt = -Infinity, ttlDays } = state;
  const lifeMs = ttlDays * DAY_MS;
  const noticeMs = Math.min(NOTICE_MS, lifeMs / 2);
  const warnFrom = usedAt + lifeMs - noticeMs;
  if (ttlDays === 0 || now < warnFrom) return { kind: "keep" };
  if (warnedAt < warnFrom) return { kind: "warn", deleteAt: now + noticeMs };
  return { kind: now >= warnedAt + noticeMs ? "delete" : "warned" };
}
