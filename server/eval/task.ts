/** What a task is, and the checks that tasks share. */
import type { Chat } from "./chat.ts";

export interface Task {
  /** `AREA/WHAT`. A name that ends in `-ru` is in Russian, and wants its answers in Russian. */
  name: string;
  /** Nobody reads its transcripts or tunes the prompt on it, so it shows whether a gain is general. */
  heldOut?: true;
  inGroup?: true;
  /** Throws a `Miss` unless the model did well. */
  run(chat: Chat): Promise<void>;
}

/** Every chat is in this zone, which is never UTC, so that a model that ignores zones is found out. */
export const TIMEZONE = "Europe/Berlin";

/** What the model got wrong. */
export class Miss extends Error {}

export function expect(condition: unknown, miss: string): asserts condition {
  if (!condition) throw new Miss(miss);
}

export function expectText(text: string, wanted: RegExp): void {
  expect(wanted.test(text), `nothing matches ${wanted}`);
}

export function expectNoText(text: string, unwanted: RegExp): void {
  expect(!unwanted.test(text), `has ${unwanted}`);
}

export const areaOf = ({ name }: Task): string => name.split("/")[0]!;
export const isRussian = ({ name }: Task): boolean => name.endsWith("-ru");
export const partOf = ({ heldOut }: Task): string => (heldOut ? "held-out" : "tuning");
