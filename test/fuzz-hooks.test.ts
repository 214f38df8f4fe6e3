import * as fc from "fast-check";
import t from "tap";
import { createHook } from "./support/automations.ts";
import { json, sample, text } from "./support/fuzz.ts";
import { say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";

const skye = await startSkye(t);
skye.model.on("Report it", say("Heard"));

const TYPES = [
  "application/json",
  "application/x-www-form-urlencoded",
  "multipart/form-data",
  "multipart/form-data; boundary=b",
  "text/plain; charset=utf-16",
  "application/octet-stream",
];
const part = (name, value) => `--b\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}\r\n`;
const body = fc.oneof(
  text,
  fc.uint8Array({ maxLength: 200 }),
  fc.tuple(json, fc.nat(2)).map(([a, cut]) => JSON.stringify({ a }).slice(0, -cut || undefined)),
  fc
    .array(fc.tuple(fc.oneof(fc.constantFrom("a", "payload"), text), text))
    .chain((fields) =>
      fc.constantFrom(
        String(new URLSearchParams(fields)),
        `${fields.map((field) => part(...field)).join("")}--b--`,
      ),
    ),
);

const hooks = () =>
  Promise.all(
    [
      { task: "Report it" },
      { task: "{{a}} {{a.0}} {{a.__proto__}} {{body}}", verbatim: true },
      { task: "{{a}}", verbatim: true, filter: ["a=true|0|-1"] },
    ].map((settings) => createHook(skye.person(), settings)),
  );

/** Posts each body to each kind of hook. Returns the statuses, and the states in which the runs ended. */
async function offer(bodies) {
  const [statuses, runs] = [new Set(), []];
  for (const hook of await hooks()) {
    for (const [bytes, type] of bodies) {
      const response = await hook.post(bytes, { "content-type": type });
      const { run } = await response.json();
      statuses.add(response.status);
      if (run) runs.push({ hook, run });
    }
  }
  await skye.settled();
  const states = await Promise.all(
    runs.map(async ({ hook, run }) => (await (await hook.run(run)).json()).state),
  );
  return { statuses, states: new Set(states) };
}

t.test("any body is run, filtered out or called unreadable", async (t) => {
  const { statuses, states } = await offer(await sample(fc.tuple(body, fc.constantFrom(...TYPES)), 100));
  t.same(statuses, new Set([200, 202, 400]));
  t.same(states, new Set(["done"]));
});

t.test("so is one that is very deep or very wide", async (t) => {
  const { statuses, states } = await offer([
    [`{"a":${"[".repeat(200_000)}${"]".repeat(200_000)}}`, TYPES[0]],
    [`${'{"a":'.repeat(100_000)}1${"}".repeat(100_000)}`, TYPES[0]],
    ["a=1&".repeat(100_000), TYPES[1]],
    [`${part("a", 1).repeat(5000)}--b--`, TYPES[3]],
    ["<".repeat(500_000), TYPES[5]],
  ]);
  t.same(statuses, new Set([200, 202]));
  t.same(states, new Set(["done"]));
});
