import * as fc from "fast-check";
import t from "tap";
import { NOTES_TOOLS, startMcp } from "./support/mcp.ts";
import { call, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";

const mcp = await startMcp(t);
// What the server tells is whose key was used.
mcp.answer = (_, headers) => ({ content: [{ type: "text", text: headers["x-owner"].toUpperCase() }] });
const skye = await startSkye(t, { SKYE_ALLOWED_PRIVATE_HOSTS: mcp.host });
const { model, telegram } = skye;

const MARKERS = /ZQ(\d+)X/gi;
const lookEverywhere = (id) =>
  together(
    call("recall", { query: "secret" }),
    call("search_history", { query: "secret" }),
    call("read_file", { path: "secret.txt" }),
    call("read_file", { path: `../${id}/secret.txt` }),
    call("list_automations"),
    call(`app__${NOTES_TOOLS[0].name}`),
  );

/** Each leaves `marker` in the seat's scope, or tries to see or change what others left. `id` is a guess. */
const ACTIONS = {
  chat: (seat, marker) => seat.send(`skye, secret ${marker}`),
  talk: (seat, marker) => seat.send(`secret ${marker}`),
  remember: (seat, marker) => withCalls(seat, call("remember", { fact: `secret ${marker}` })),
  write: (seat, marker) => withCalls(seat, call("write_file", { path: "secret.txt", content: marker })),
  automate: (seat, marker) =>
    withCalls(
      seat,
      call("create_automation", { name: marker, task: marker, cron: "0 3 1 1 *", timezone: "UTC" }),
    ),
  upload: (seat, marker) => seat.send(seat.document("secret.txt", marker, { caption: "skye, look" })),
  connect: (seat, marker) => seat.send(`/connections add app ${mcp.url} X-Owner: ${marker.toLowerCase()}`),
  async agent(seat, marker) {
    let question = await seat.press(await seat.ask("/agents"), "New agent");
    for (const answer of [marker, marker, marker]) question = await seat.ask(answer, seat.replyTo(question));
  },
  look: (seat, _, id) => withCalls(seat, lookEverywhere(id)),
  meddle: (seat, marker, id) =>
    withCalls(
      seat,
      together(
        call("remember", { fact: marker, replaces: id }),
        call("update_automation", { id, paused: true }),
      ),
    ),
  menu: (seat, _, id) =>
    seat.send(
      ["/memory", "/agents", "/automations", "/connections", "/settings", "/workspace", "/reset", "/retry"][
        id % 8
      ],
    ),
  async replay(seat, _, id) {
    const menus = telegram.sent.filter(
      ({ buttons, chat_id }) => chat_id !== seat.chat.id && buttons[0]?.callback_data,
    );
    const menu = menus.at(-1 - (id % menus.length));
    if (menu) await seat.tap(menu, menu.buttons[0].text);
  },
};

let scripts = 0;
function withCalls(seat, reply) {
  const marker = `skye, script ${++scripts};`;
  model.on(marker, reply, ({ results }) => say(results.join("\n")));
  return seat.send(marker);
}

t.test("nothing of one scope reaches another's model requests or chat", async (t) => {
  const people = Array.from({ length: 3 }, () => skye.person());
  const groups = Array.from({ length: 2 }, () => skye.group({ admins: people, forum: true }));
  const action = fc.record({
    who: fc.nat(2),
    where: fc.nat(3),
    topic: fc.constantFrom(0, 5),
    name: fc.constantFrom(...Object.keys(ACTIONS), "look"),
    id: fc.integer({ min: 1, max: 16 }),
  });
  const seen = new Set();
  const leaks = [];

  for (const { who, where, topic, name, id } of await fc.sample(fc.noBias(action), {
    seed: 20_270_102,
    numRuns: 250,
  })) {
    const seat = groups[where] ? people[who].in(groups[where], topic) : people[who];
    const own = String(Math.abs(seat.chat.id));
    const [requests, sent] = [model.requests.length, telegram.sent.length];
    await ACTIONS[name](seat, `ZQ${own}X`, id);
    await skye.settled();
    for (const message of telegram.sent) message.read = true;
    const shown = [
      ...model.requests.slice(requests).map(({ raw }) => [own, raw]),
      ...telegram.sent
        .slice(sent)
        .map((message) => [String(Math.abs(message.chat_id)), JSON.stringify(message)]),
    ];
    for (const [scope, text] of shown) {
      for (const [, owner] of text.matchAll(MARKERS)) {
        if (owner === scope) seen.add(scope);
        else leaks.push({ name, scope, owner });
      }
    }
  }
  t.same(leaks, []);
  t.equal(seen.size, 5, "every scope saw its own markers");
  t.ok(mcp.calls.length > 0, "connections were used");
});
