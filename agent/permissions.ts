/** Whoever a command, press or turn acts for. */
export interface Actor {
  /** Null for an automation, or for someone who writes as a group or channel. */
  userId: number | null;
  isOwner: boolean;
  /** Everyone is the admin of their own DM. In a group this asks Telegram. */
  isAdmin(): Promise<boolean>;
  /** Whether someone else is still in this chat. */
  isAmongMembers(userId: number): Promise<boolean>;
}

/** Who may do what, for commands, buttons and tools alike. */
const RULES = {
  use: "member",
  editFacts: "member",
  configure: "admin",
  automate: "admin",
  clear: "admin",
  export: "admin",
  stopOthers: "admin",
  administer: "owner",
} as const;

export type Permission = keyof typeof RULES;

export function requiredRole(permission: Permission): "member" | "admin" | "owner" {
  return RULES[permission];
}

export async function may(actor: Actor, permission: Permission): Promise<boolean> {
  const role = requiredRole(permission);
  return role === "member" || (role === "owner" ? actor.isOwner : actor.isAdmin());
}
