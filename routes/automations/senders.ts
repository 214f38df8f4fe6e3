/** The ways in which senders prove that they hold a hook's secret, and what else their headers say. */
import { createHmac, hash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { shorten } from "../../agent/text.ts";
import type { Automation } from "../../db/automations.ts";
import { sameSecret, type Vault } from "../../db/vault.ts";

const MAX_SKEW_SECONDS = 300;
const DELIVERY_HEADERS = ["webhook-id", "idempotency-key", "x-github-delivery", "x-gitlab-event-uuid"];
const EVENT_HEADERS = ["x-github-event", "x-gitlab-event", "x-event-key", "x-event-type"];

function first(headers: IncomingHttpHeaders, ...names: string[]): string {
  return (
    names
      .map((name) => headers[name])
      .find((value): value is string => typeof value === "string" && !!value) ?? ""
  );
}

function isGitHubSigned(secret: string, headers: IncomingHttpHeaders, body: Buffer): boolean {
  const given = first(headers, "x-hub-signature-256");
  return !!given && sameSecret(given, `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);
}

function isStandardSigned(secret: string, headers: IncomingHttpHeaders, body: Buffer): boolean {
  const [id, timestamp] = [first(headers, "webhook-id"), first(headers, "webhook-timestamp")];
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_SKEW_SECONDS;
  if (!id || !isFresh) return false;
  const hmac = createHmac("sha256", Buffer.from(secret, "base64")).update(`${id}.${timestamp}.`).update(body);
  const expected = `v1,${hmac.digest("base64")}`;
  return first(headers, "webhook-signature")
    .split(" ")
    .some((given) => sameSecret(given, expected));
}

export function holdsSecret(
  vault: Vault,
  hook: Automation,
  headers: IncomingHttpHeaders,
  body: Buffer,
): boolean {
  const overlaps = Number(hook.old_secret_until) > Date.now();
  const token = hook.header
    ? first(headers, hook.header.toLowerCase())
    : (/^bearer +(.*)/i.exec(first(headers, "authorization"))?.[1] ?? "");
  return [hook.secret, overlaps && hook.old_secret].some((sealed) => {
    if (!sealed) return false;
    const secret = vault.open(sealed);
    return (
      sameSecret(token, secret) ||
      sameSecret(first(headers, "x-gitlab-token"), secret) ||
      isGitHubSigned(secret, headers, body) ||
      isStandardSigned(secret, headers, body)
    );
  });
}

/** Hashed, so that an id of any length fits the index. */
export function deliveryOf(headers: IncomingHttpHeaders): string | undefined {
  const id = first(headers, ...DELIVERY_HEADERS);
  return id ? hash("sha256", id, "base64") : undefined;
}

export function eventOf(headers: IncomingHttpHeaders): string | null {
  return shorten(first(headers, ...EVENT_HEADERS), 100) || null;
}
