/** Sends inputs as Telegram and hooks' senders do: in order, again until acknowledged, and sometimes twice. */
import { setTimeout as sleep } from "node:timers/promises";
import { weighted } from "./dice.ts";
import { markOf } from "./marks.ts";

const MESSAGES = { plain: 66, prose: 6, fact: 8, remind: 8, recall: 2, draw: 2, long: 2, command: 6 };
const KINDS = {
  dm: weighted(MESSAGES),
  hooked: weighted({ ...MESSAGES, hook: 100 }),
  group: weighted({ plain: 30, prose: 3, fact: 5, long: 1, talk: 60 }),
};
const PATIENCE_MS = 3000;
const RETRY_MS = 200;
const GIVE_UP_MS = 120_000;

function requestFor({ skye }, chat, input, dice) {
  const { kind, mark } = input;
  if (kind === "hook") {
    const headers = { authorization: `Bearer ${chat.hook.secret}`, "idempotency-key": mark };
    return { path: new URL(chat.hook.url).pathname, headers, body: { mark } };
  }
  const text = { talk: `So, ${mark}`, command: "/memory" }[kind] ?? `Skye, please ${mark}`;
  const message = dice.pick(chat.seats).message(text);
  input.messageId = message.message_id;
  const headers = { "x-telegram-bot-api-secret-token": skye.telegram.webhook?.secret_token };
  return { path: "/telegram/webhook", headers, body: skye.update({ message }) };
}

/** Returns the acknowledgement's body, or nothing when the request has to be sent again. */
async function post(world, to, { path, headers, body }) {
  try {
    const response = await fetch(to.url + path, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const text = await response.text();
    if (response.ok) return JSON.parse(text || "{}");
    if (![429, 503].includes(response.status))
      world.find("answered", `${path} gave ${response.status} ${text}`);
  } catch {
    // The process is dead or frozen.
  }
}

async function send(world, chat, input) {
  const dice = world.dice(input.mark);
  const request = requestFor(world, chat, input, dice);
  const offer = () => post(world, dice.pick(world.fleet), request);
  if (world.polling && input.kind !== "hook") world.skye.telegram.queue.push(request.body);
  else {
    const isDoubled = dice.chance(0.05);
    const twin = isDoubled && offer();
    let receipt;
    for (const deadline = Date.now() + GIVE_UP_MS; !(receipt = await offer());) {
      if (Date.now() > deadline) throw new Error(`No process took ${input.mark}`);
      world.count("inputs sent again");
      await sleep(RETRY_MS, null, { signal: world.signal });
    }
    if (await twin) world.count("inputs acknowledged twice");
    input.run = receipt.run;
  }
  chat.inputs.push(input);
  world.count(input.kind === "hook" ? "hooks" : "updates");
}

/** Spreads `size` inputs over `seconds`, some in bursts, and resolves once all are acknowledged. */
export async function sendTraffic(world, { size, seconds, name = "traffic" }) {
  const dice = world.dice(name);
  const startedAt = Date.now();
  const queues = new Map();
  let chat = world.chats[0];
  for (let index = 0; index < size; index++) {
    const waitMs = startedAt + (index * seconds * 1000) / size - Date.now();
    if (waitMs > 0) await sleep(waitMs, null, { signal: world.signal });
    const to = (chat = dice.chance(0.25) ? chat : dice.pick(world.chats));
    const kind = dice.pick(KINDS[to.isGroup ? "group" : to.hook ? "hooked" : "dm"]);
    const input = { kind, mark: markOf(to, kind, (to.serial = (to.serial ?? 0) + 1)) };
    const sending = (queues.get(to) ?? Promise.resolve()).then(() => send(world, to, input));
    // It is awaited below; until then a failure must not end the process.
    sending.catch(() => {});
    queues.set(to, sending);
  }
  await Promise.all(queues.values());
}
