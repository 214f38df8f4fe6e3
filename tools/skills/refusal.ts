import { shorten } from "../../agent/text.ts";

export const MAX_SKILL_MB = 10;
export const MAX_SKILL_FILES = 200;
export const MAX_SKILLS = 20;
export const MAX_INSTRUCTIONS_LENGTH = 36_000;
export const MAX_DESCRIPTION_LENGTH = 1024;

export type Reason =
  | "tooLarge"
  | "tooManyFiles"
  | "tooManySkills"
  | "brokenZip"
  | "escapes"
  | "link"
  | "repeated"
  | "noManifest"
  | "severalManifests"
  | "noHeader"
  | "badHeader"
  | "badName"
  | "badDescription"
  | "tooLong";

/** Why something is not a skill. It is worded where it is shown. */
export class SkillRefusal extends Error {
  readonly reason: Reason;
  /** The path or line at fault. */
  readonly subject: string;

  constructor(reason: Reason, subject = "") {
    super(reason);
    this.reason = reason;
    this.subject = shorten(subject, 100);
  }
}
