/** What a crash may cost: neither a second payment, nor the tries of a turn that only ran beside its cause. */
import t from "tap";
import { fixture } from "./support/media.ts";
import { call, never, say } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { serve, sleep, until } from "./support/util.ts";

const asked = [];
const service = await serve(async (request, response) => {
  const path = request.url.split("?")[0];
  asked.push(path);
  // The first request to each address is never answered.
  if (asked.filter((other) => other === path).length > 1)
    response.end(path === "/page" ? "The page" : fixture("voice.ogg"));
});
t.teardown(() => service.close());
const skye = await startSkye(t, {
  SKYE_SPEECH_MODEL: "mouth",
  SKYE_SPEECH_BASE_URL: service.url,
  SKYE_SEARCH_PROVIDER: "tavily",
  SKYE_SEARCH_URL: service.url,
  SKYE_SEARCH_API_KEY: "key",
  SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${service.port}`,
});
const { model } = skye;

t.test("speech, a search and the model's own reply are each paid for once", async (t) => {
  const [speaks, searches, reads] = [skye.person(), skye.person(), skye.person()];
  model.on("speak", call("send_voice", { text: "Good evening", final: true }));
  model.on("search", call("web_search", { query: "tides" }), ({ results }) => say(results[0]));
  model.on("fetch", call("web_fetch", { url: `${service.url}/page` }), ({ results }) => say(results[0]));
  await Promise.all([speaks.send("speak"), searches.send("search"), reads.send("fetch")]);
  await until(() => asked.length === 3);
  await skye.restart();
  t.same(await speaks.everything(), ["Good evening"]);
  t.match(await searches.everything(), [/interrupted by a restart/]);
  t.match(await reads.everything(), [/The page/]);
  t.same(
    asked.toSorted((a, b) => a.localeCompare(b)),
    ["/audio/speech", "/page", "/page", "/search"],
  );
  t.same(
    ["speak", "search", "fetch"].map((marker) => model.about(marker).length),
    [1, 2, 2],
  );
});

t.test("a turn that keeps crashing the process uses up its own tries, and nobody else's", async (t) => {
  const [culprit, ...bystanders] = Array.from({ length: 4 }, () => skye.person());
  const isLive = ({ aborted }) => !aborted;
  model.on("poison", { wait: never });
  // A bystander is answered only where the cause has not come to run beside it.
  model.on("innocent", async () => {
    await sleep(1000);
    return model.about("poison").some(isLive) ? { wait: never } : say("Answered");
  });
  await culprit.send("poison");
  for (const who of bystanders) await who.send("innocent");
  for (let crashes = 1; crashes <= 5; crashes++) {
    await until(() => model.about("poison").length === crashes);
    await sleep(1200);
    await until(async () => (await skye.sql("select from outbox")).length === 0);
    await skye.restart();
  }
  t.match(await culprit.everything(), { length: 1, 0: /went wrong/ });
  for (const who of bystanders) t.same(await who.everything(), ["Answered"]);
});
