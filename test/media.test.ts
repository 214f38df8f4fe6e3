import t from "tap";
import { fixture, plainPicture, serveMedia } from "./support/media.ts";
import { API_KEY, call, say, together } from "./support/model.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const skye = await startSkye(t, { SKYE_IMAGE_MODEL: "brush", SKYE_SPEECH_MODEL: "mouth" });
const { model, telegram } = skye;
const media = await serveMedia(model);
const methodsTo = (who) => who.received().map(({ method }) => method);

t.afterEach(() => {
  Object.assign(media, { failure: undefined, style: "openai", formats: ["opus"] });
  telegram.intercept = undefined;
});

async function speak(text) {
  const ann = skye.person();
  model.on("speak", call("send_voice", { text, final: true }));
  await ann.ask("speak");
  await skye.settled();
  return ann.received();
}

async function speaksASecond(t) {
  const sent = await speak("Good evening");
  t.match(sent, [{ method: "sendVoice", file: { name: "voice.mp3" } }]);
  // At 64 kbit/s. The encoder pads a little.
  const seconds = sent[0].file.bytes.length / 8000;
  t.ok(seconds >= 1 && seconds < 1.1, `${seconds} s`);
}

t.test("a picture arrives before the answer, in one model request, and can be edited", async (t) => {
  const ann = skye.person();
  model.on(
    "draw",
    together(say("Here it is"), call("generate_image", { prompt: "a cat", size: "1024x1024" })),
  );
  t.same((await ann.ask("draw")).file.bytes, media.png);
  t.equal((await ann.next()).text, "Here it is");
  t.equal(model.about("draw").length, 1);
  t.same(media.requests.at(-1).fields, { model: "brush", prompt: "a cat", size: "1024x1024" });
  t.ok((await skye.sql("select sum(tokens)::int as tokens from usage"))[0].tokens > 4321);

  await ann.ask(ann.document("dog.gif", await plainPicture(30, 30).gif().toBuffer()));
  const [made] = /\/workspace\/image-\d+\.png/.exec(model.requests.at(-1).raw);
  t.match(await use(ann, "edit_image", { prompt: "both", images: [made, "dog.gif"] }), "saved as");
  t.equal(media.requests.at(-1).fields["image[]"].length, 2);

  media.style = "openrouter";
  t.match(await use(ann, "edit_image", { prompt: "hat", images: [made] }), "saved as");
  t.match(media.requests.at(-1), { path: "/images", fields: { input_references: { length: 1 } } });
  t.equal(methodsTo(ann).filter((method) => method === "sendPhoto").length, 3);
});

t.test("a picture given as a link is downloaded", async (t) => {
  const { picture } = media;
  model.routes["/made.png"] = (_request, response) => response.end(media.png);
  media.picture = { url: new URL("/made.png", model.url).href };
  t.match(await use(skye.person(), "generate_image", { prompt: "a cat" }), "saved as");
  media.picture = picture;
});

t.test("a refusal reaches the model as a reason, and other failures without detail", async (t) => {
  const ann = skye.person();
  const draw = () => use(ann, "generate_image", { prompt: "a cat" });
  media.failure = { status: 400, body: { error: { message: "Rejected by the safety system" } } };
  t.match(await draw(), /^Error: .*refused.*safety system/s);
  media.failure = { status: 401, body: { error: { message: `Incorrect key ${API_KEY}` } } };
  t.equal(await draw(), "Error: The picture service is not available just now.");
  media.failure = { body: { data: [] } };
  t.match(await draw(), "returned no picture");
  await use(ann, "write_file", { path: "a.txt", content: "words" });
  t.match(await use(ann, "edit_image", { prompt: "x", images: ["a.txt"] }), "a.txt: It is damaged");
  t.notMatch(skye.process.output, API_KEY);
});

t.test("speech is sent as a voice note", async (t) => {
  t.match(await speak("Good morning"), {
    length: 1,
    0: { method: "sendVoice", file: { name: "voice.ogg" } },
  });
});

t.test("long speech is split between sentences, and what is left over is written", async (t) => {
  const before = media.requests.length;
  const sentence = "This is a sentence that goes on.";
  const sent = await speak(`${sentence} `.repeat(400));
  const parts = [...media.requests.slice(before).map(({ fields }) => fields.input), sent.at(-1).text];
  t.same(
    sent.map(({ method }) => method),
    [...Array(6).fill("sendVoice"), "sendMessage"],
  );
  t.equal(parts.join(" "), Array(400).fill(sentence).join(" "));
});

for (const format of ["pcm", "wav"]) {
  t.test(`${format} becomes a voice note of the same length`, async (t) => {
    media.formats = [format];
    await speaksASecond(t);
  });
}

t.test("the text is sent when speech fails or voice notes are forbidden", async (t) => {
  media.failure = { status: 500, body: {} };
  t.match(await speak("No voice"), { length: 1, 0: { text: "No voice" } });
  media.failure = undefined;
  telegram.intercept = (method) =>
    method === "sendVoice"
      ? { status: 400, description: "Bad Request: VOICE_MESSAGES_FORBIDDEN" }
      : undefined;
  t.match(await speak("Not allowed"), { length: 1, 0: { text: "Not allowed" } });
});

t.test("without transcription, Skye says that it cannot listen", async (t) => {
  const voice = { ...telegram.addFile(fixture("voice.ogg")), duration: 1 };
  t.match((await skye.person().ask({ voice })).text, "transcription is not set up");
  await skye.person().send({ audio: voice, caption: "convert this song" });
  await skye.settled();
  t.match(model.about("convert this song")[0].question, "Saved as /workspace/");
});

t.test("an audio chat model speaks too", async (t) => {
  await skye.restart("SIGTERM", {
    SKYE_SPEECH_MODEL: "gpt-audio-1.5",
    SKYE_SPEECH_BASE_URL: `${model.url}/audio-chat`,
    SKYE_SPEECH_API_KEY: API_KEY,
  });
  t.same((await speak("Read this"))[0].file.bytes, fixture("voice.ogg"));
  t.equal(media.requests.at(-1).fields.messages.at(-1).content, "Read this");
});

t.test("so does one behind a gateway that only streams", async (t) => {
  await skye.restart("SIGTERM", {
    SKYE_SPEECH_MODEL: "openai/gpt-audio",
    SKYE_SPEECH_BASE_URL: `${model.url}/audio-stream`,
    SKYE_SPEECH_API_KEY: API_KEY,
  });
  await speaksASecond(t);
});
