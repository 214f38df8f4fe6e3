/** Making automations as a person does: by asking. */
import { use } from "./tools.ts";

export async function create(who, args) {
  const result = await use(who, "create_automation", { name: "Test", task: "A task", ...args });
  return { result, id: Number(/id (\d+)/.exec(result)?.[1]) };
}

/** A sender that knows only what Skye's `curl` line says. */
export function senderOf({ text }) {
  const [, url, header, value] = /curl (\S+) -H '([^:]+): ([^']+)'/.exec(text);
  const auth = { [header]: value };
  const raw = (body, headers) => fetch(url, { method: "POST", headers, body });
  return {
    url,
    secret: value.replace("Bearer ", ""),
    raw,
    post: (body, headers = {}) =>
      raw(body?.constructor === Object ? JSON.stringify(body) : body, { ...auth, ...headers }),
    run: (id) => fetch(url.replace(/hook$/, `runs/${id}`), { headers: auth }),
  };
}

export async function createHook(who, args) {
  const created = await create(who, { webhook: true, ...args });
  return { ...created, ...senderOf(await who.next()) };
}

export async function openAutomation(who, name = "Test") {
  return who.press(await who.ask("/automations"), name);
}
