type NoValues = Record<never, never>;

/** What lower layers can say to people. The wording is chosen on the way out, in `routes/`. */
export interface Notices {
  failed: NoValues;
  modelFailed: NoValues;
  stepLimit: NoValues;
  timeLimit: NoValues;
  notRead: NoValues;
  stuck: NoValues;
  cutOff: NoValues;
  nothingToRetry: NoValues;
  fileNotSent: { name: string };
  quota: { shared: boolean; returnsAt: number };
  personalQuota: { whose: "asker" | "creator" | "unnamed"; returnsAt: number };
  approval: { id: number; server: string; tool: string; shown: string; offersAlways: boolean };
  alert: { kind: "modelKey" | "modelQuota" | "modelContext" | "engine" };
}

export type Notice = {
  [Key in keyof Notices]: { kind: "notice"; key: Key; values: Notices[Key] };
}[keyof Notices];

export function notice<Key extends keyof Notices>(key: Key, values: Notices[Key]): Notice {
  return { kind: "notice", key, values } as Notice;
}
