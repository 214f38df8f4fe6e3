/** A hook's body: reading it, and looking into it for filters and templates. */
import type { HookEvent } from "../../db/automation-runs.ts";
import type { Filter } from "../../db/automations.ts";

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isJson(text: string): boolean {
  return typeof parsed(text) === "object";
}

/** A form becomes JSON. Returns undefined for a form that cannot be read. */
export async function readBody(bytes: Buffer, contentType = ""): Promise<string | undefined> {
  const text = bytes.toString();
  const isForm = /^(application\/x-www-form-urlencoded|multipart\/form-data)/i.test(contentType);
  // `curl -d` calls whatever it sends a form.
  if (!isForm || !text.includes("=") || isJson(text)) return text;
  const response = new Response(new Uint8Array(bytes), { headers: { "content-type": contentType } });
  const form = await response.formData().catch(() => undefined);
  if (!form) return undefined;
  // This is how GitHub and Slack wrap JSON in a form.
  const payload = form.get("payload");
  if (typeof payload === "string" && isJson(payload)) return payload;
  const fields = [...Map.groupBy(form, ([name]) => name)].map(([name, entries]) => {
    const values = entries.map(([, value]) => (typeof value === "string" ? value : value.name));
    return [name, values.length === 1 ? values[0] : values];
  });
  return JSON.stringify(Object.fromEntries(fields));
}

const child = (value: unknown, key: string): unknown =>
  typeof value === "object" && value && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;

/** Looks up paths such as `alerts.0.status`. `event` is the sender's header, and `body` all that it sent. */
function fieldsOf({ event, body }: HookEvent): (path: string) => unknown {
  const root = parsed(body ?? "");
  return (path) => {
    if (path === "event" && event) return event;
    const keys = path.replace(/\[(\d+)\]/g, ".$1").split(".");
    return child(root, path) ?? keys.reduce(child, root) ?? (path === "body" ? body : undefined);
  };
}

function textOf(value: unknown): string {
  try {
    return typeof value === "string" ? value : JSON.stringify(value);
  } catch {
    // JSON can be read to a greater depth than it can be written.
    return "…";
  }
}

/** Every field must have one of its values; a list in the body must hold one. */
export function passes(filter: Filter, event: HookEvent): boolean {
  const field = fieldsOf(event);
  return Object.entries(filter).every(([path, wanted]) =>
    [field(path)].flat().some((value) => typeof value !== "object" && wanted.includes(textOf(value))),
  );
}

export function fillIn(template: string, event: HookEvent, maxValueLength: number): string {
  const field = fieldsOf(event);
  return template.replace(/\{\{([^{}]+)\}\}/g, (_match, path: string) => {
    const text = textOf(field(path.trim()) ?? "—");
    return text.length > maxValueLength ? `${text.slice(0, maxValueLength)}…` : text;
  });
}
