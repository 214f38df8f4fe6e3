import { createCipheriv, createDecipheriv, createHmac, hash, hkdfSync, randomBytes } from "node:crypto";
import { timingSafeEqual } from "node:crypto";

/** Keys derived from SKYE_SECRET, one for each purpose. */
export interface Vault {
  /** A keyed hash, 64 hex digits. */
  sign(purpose: string, text: string): string;
  seal(text: string): string;
  open(sealed: string): string;
}

const IV_BYTES = 12;
const TAG_BYTES = 16;

export function openVault(secret: string): Vault {
  const derive = (purpose: string) => Buffer.from(hkdfSync("sha256", secret, "skye", purpose, 32));
  const signingKey = derive("signing");
  const sealingKey = derive("sealing");
  return {
    sign: (purpose, text) => createHmac("sha256", signingKey).update(`${purpose}\n${text}`).digest("hex"),
    seal(text) {
      const iv = randomBytes(IV_BYTES);
      const cipher = createCipheriv("aes-256-gcm", sealingKey, iv);
      return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64");
    },
    open(sealed) {
      const bytes = Buffer.from(sealed, "base64");
      const decipher = createDecipheriv("aes-256-gcm", sealingKey, bytes.subarray(0, IV_BYTES));
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([
        decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)),
        decipher.final(),
      ]).toString();
    },
  };
}

/** Compares in constant time, whatever the lengths. */
export function sameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}

/** A secret to hand to people. `maskSecrets` knows its prefix, and it is valid base64 after `whsec_`. */
export function newSecret(hex = randomBytes(24).toString("hex")): string {
  return `skye0${hex.slice(0, 43)}`;
}

const SECRETS = /skye0[0-9a-f]{43}|(?<=\d{5}:)[\w-]{35}(?![\w-])/g;

/** Hides Skye's secrets and bot tokens. The length stays, because Telegram's entities count on it. */
export function maskSecrets(text: string): string {
  return text.replace(SECRETS, (secret) => "[secret]".padEnd(secret.length, "*"));
}
