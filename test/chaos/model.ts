/** A model in bad weather. It answers with the marks that it was asked, and watches for overlapping turns. */
import { plainPicture } from "../support/media.ts";
import { call, failure, never, prose, say, together } from "../support/model.ts";
import { sendJson, sleep } from "../support/util.ts";
import { weighted } from "./dice.ts";
import { marksIn } from "./marks.ts";

export const MODEL_TROUBLES = ["fails", "stalls", "limits", "breaks off"];
const USUALLY = weighted({ fails: 2, stalls: 1, limits: 2, "breaks off": 2, works: 393 });

const BAD_REPLIES = {
  fails: failure(500),
  stalls: { ...prose("Too late"), wait: never },
  limits: { ...failure(429), headers: { "retry-after": "1" } },
  "breaks off": {
    stream({ delta, response }) {
      delta({
        tool_calls: [{ index: 0, id: "half", function: { name: "send_message", arguments: '{"te' } }],
      });
      response.end();
    },
  },
};

/** The call with which a turn begins, by the kind of its first message. */
const EFFECTS = {
  fact: (mark) => call("remember", { fact: mark }),
  draw: (mark) => call("generate_image", { prompt: mark }),
  recall: () => call("search_history", { query: "please" }),
  remind: (mark) =>
    call("create_automation", {
      name: "Reminder",
      task: `Answer: ${mark.replace("remind", "due")}`,
      verbatim: mark.length % 2 === 0,
      at: new Date(Date.now() + 3000).toISOString(),
    }),
};

const FILLER = "All work and no play makes a **long** answer. ";

/** A person's question comes after whatever got no reply of its own, such as a failed turn's. */
function askedIn({ question, tools }) {
  const isPersons = tools.includes("create_automation");
  return marksIn(isPersons ? question.split("\n\n").at(-1) : question).filter(({ kind }) => kind !== "talk");
}

function answer(request) {
  const asked = askedIn(request);
  const [{ mark, kind }] = asked;
  const text = `Answer: ${asked.map((found) => found.mark).join(" ")}`;
  if (EFFECTS[kind] && request.step === 0)
    return kind === "fact" ? together(EFFECTS.fact(mark), say(text)) : EFFECTS[kind](mark);
  if (kind === "prose") return prose(text);
  if (kind !== "long") return say(text);
  const paragraphs = [1, 2, 3].map((part) => `Part ${part} for ${mark}. ${FILLER.repeat(60)}`);
  return { ...say([text, ...paragraphs].join("\n\n")), writeMs: 400 };
}

export async function playModel(world) {
  const { model } = world.skye;
  const dice = world.dice("model");
  const picture = (await plainPicture(8, 8).png().toBuffer()).toString("base64");
  const thinking = new Set();
  Object.assign(world, { drawn: [], overlaps: [] });

  model.routes["/v1/images/generations"] = async (_request, response, body) => {
    world.drawn.push(JSON.parse(body).prompt);
    await sleep(dice.between(0, 1500));
    sendJson(response, 200, { data: [{ b64_json: picture }] });
  };

  /** Notes a request that was still wanted after a later one of its chat had come. */
  async function think(request, chat) {
    const own = { chat, from: Date.now(), caller: request.headers.authorization.replace("Bearer ", "") };
    for (const other of thinking) if (other.chat === chat) other.overtakenBy = own;
    thinking.add(own);
    await sleep(dice.chance(0.1) ? dice.between(300, 2000) : dice.between(0, 100));
    thinking.delete(own);
    if (own.overtakenBy && !request.aborted) world.overlaps.push({ ...own, to: Date.now() });
  }

  model.fallback = async (request) => {
    model.requests.length = 0;
    world.count("model requests");
    const chats = new Set(marksIn(request.raw.replaceAll("\\n", " ")).map((found) => found.chat));
    if (chats.size > 1) world.find("isolated", `one request held data of chats ${[...chats].join(", ")}`);
    const trouble = world.weather.model ?? (world.weather.flaky ? dice.pick(USUALLY) : "works");
    if (trouble !== "works") return (world.count(`model ${trouble}`), BAD_REPLIES[trouble]);
    const [chat] = chats;
    if (request.tools.length === 0)
      return (world.count("summaries"), prose(chat === undefined ? "Talk." : `About c${chat}summary0z.`));
    await think(request, chat);
    if (askedIn(request).length > 0) return answer(request);
    // As happens when turns write over each other.
    world.find("answered", `a request of chat ${chat} did not end in its question`);
    return prose("There is no question here.");
  };
}
