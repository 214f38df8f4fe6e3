import { notice, type Notice } from "../db/notices.ts";
import type { Scope } from "../db/scopes.ts";
import type { Spent } from "../db/usage.ts";

/** Tokens a day; 0 is unlimited. */
export interface Quotas {
  scope: number;
  total: number;
}

export function quotaReturnsAt(): number {
  return new Date().setUTCHours(24, 0, 0, 0);
}

/** The notice to send if the scope may spend no more today. Owners' DMs are exempt. */
export function quotaRefusal(quotas: Quotas, scope: Scope, spent: Spent): Notice | null {
  const over = (which: keyof Quotas) => quotas[which] > 0 && spent[which] >= quotas[which];
  if (scope.is_owner || !(over("scope") || over("total"))) return null;
  return notice("quota", { shared: !over("scope"), returnsAt: quotaReturnsAt() });
}
