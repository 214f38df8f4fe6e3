/** Whose allowances a call counts against, and whether they are used up. */
import { Fault } from "../db/fault.ts";
import { notice, type Notice } from "../db/notices.ts";
import type { Scope } from "../db/scopes.ts";
import type { Account, Spent } from "../db/usage.ts";

/** Tokens a day; 0 is unlimited. */
export interface Quotas {
  /** For each person, wherever they ask, and for each group. */
  scope: number;
  total: number;
}

/** Ends a turn in place of a paid call. */
export class OverQuota extends Fault {
  readonly notice: Notice;

  constructor(refusal: Notice) {
    super("The allowance is used up");
    this.notice = refusal;
  }
}

const UNNAMED = 0;

/**
 * Telegram does not say who writes as a group or a channel, and anyone can make more of both. So all such
 * senders count as one person, except in a group that an owner has allowed, which has one of its own.
 */
export function accountFor(scope: Scope, userId: number | null): Account {
  if (scope.kind === "person") return { scopeId: scope.id, personId: scope.chat_id, isGroup: false };
  const unnamed = scope.access === "allowed" ? scope.chat_id : UNNAMED;
  return { scopeId: scope.id, personId: userId !== null && userId > 0 ? userId : unnamed, isGroup: true };
}

export function quotaReturnsAt(): number {
  return new Date().setUTCHours(24, 0, 0, 0);
}

/** The notice to send if the account may spend no more today. Owners' DMs are exempt. */
export function quotaRefusal(quotas: Quotas, scope: Scope, account: Account, spent: Spent): Notice | null {
  if (scope.is_owner) return null;
  const reaches = (quota: number, tokens: number) => quota > 0 && tokens >= quota;
  const returnsAt = quotaReturnsAt();
  if (reaches(quotas.scope, spent.scope)) return notice("quota", { shared: false, returnsAt });
  if (reaches(quotas.scope, spent.person))
    return notice("personalQuota", { whose: account.personId > 0 ? "asker" : "unnamed", returnsAt });
  return reaches(quotas.total, spent.total) ? notice("quota", { shared: true, returnsAt }) : null;
}
