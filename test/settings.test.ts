import t from "tap";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";

const skye = await startSkye(t, { SKYE_MODELS: "second-model" });
const { model } = skye;

async function requestOf(who, text = "skye, hello") {
  await who.ask(text);
  return model.requests.at(-1);
}

async function createAgent(who, instructions) {
  await who.press(await who.ask("/agents"), "New agent");
  await who.ask("Pirate");
  await who.ask("Talks like a pirate");
  return who.ask(instructions);
}

t.test("/settings is one message, edited in place", async (t) => {
  const ann = skye.person();
  const menu = await ann.ask("/settings");
  const changed = await ann.press(await ann.press(menu, "Model"), "second-model");
  t.match(changed, { method: "editMessageText", message_id: menu.message_id, text: "Model: second-model" });
  t.equal((await requestOf(ann)).body.model, "second-model");
  t.match((await ann.press(await ann.press(changed, "Language"), "Русский")).text, "Настройки");
  t.match((await ann.ask("/stop")).text, "нечего");
});

t.test("a dialogue survives a restart and a wrong answer, and a command ends it", async (t) => {
  const ann = skye.person();
  await ann.press(await ann.ask("/settings"), "Time zone");
  await skye.restart();
  t.match((await ann.ask("Mordor")).text, "don't know that time zone");
  t.match((await ann.ask("new york")).text, "America/New_York");
  t.match((await requestOf(ann)).raw, "America/New_York");
  await ann.press(await ann.ask("/settings"), "Time zone");
  await ann.ask("/help");
  t.equal((await ann.ask("UTC+3")).text, "echo: UTC+3");
});

t.test("each press is checked, and works only where it was offered", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const group = skye.group({ admins: [ann] });
  const menu = await bob.in(group).ask("/settings");
  t.match(await bob.in(group).tap(menu, "Memory"), "Only this group's admins");
  t.match(await bob.tap(menu, "Memory"), "no longer works");
  const forged = { ...menu, buttons: [{ text: "x", callback_data: "000000000000settings:memory:off" }] };
  t.match(await ann.in(group).tap(forged, "x"), "no longer works");
  t.match((await ann.in(group).press(menu, "Memory")).text, "Memory: off");
  group.state.admins = [];
  t.match(await ann.in(group).tap(menu, "Memory"), "Only this group's admins");
});

t.test("an agent is created, narrowed, switched off and deleted", async (t) => {
  const ann = skye.person();
  const card = await createAgent(ann, "Always say arr.");
  t.match((await requestOf(ann)).system, /Pirate.*\nAlways say arr\./);
  await ann.press(await ann.press(card, "Tools"), "Memory");
  await ann.press(await ann.press(card, "Model"), "second-model");
  const narrowed = await requestOf(ann);
  t.same(
    [narrowed.tools.includes("remember"), narrowed.tools[0], narrowed.body.model],
    [false, "send_message", "second-model"],
  );
  await ann.press(await ann.ask("/agents"), "Plain Skye");
  t.notMatch((await requestOf(ann)).system, "Pirate");
  t.notMatch((await ann.press(await ann.press(card, "Delete"), "Delete")).buttons, [{ text: "Pirate" }]);
  t.match(await ann.tap(card, "Share"), "no longer exists");
});

t.test("instructions may be a Windows file, or a paste that Telegram split", async (t) => {
  const ann = skye.person();
  const wrong = await createAgent(ann, ann.document("a.png", Buffer.from([137, 80, 78, 71, 0, 0, 1, 2])));
  t.match(wrong.text, "could not read");
  const card = await ann.ask(
    ann.document("a.txt", Buffer.from("\ufeffГовори как пират.\r\nВсегда.", "utf16le")),
  );
  t.match((await requestOf(ann)).system, /\nГовори как пират\.\nВсегда\.$/);
  await ann.press(card, "Instructions");
  await ann.ask("z".repeat(4096));
  await ann.ask("The end.");
  t.match((await requestOf(ann)).system, /\nz{4096}\nThe end\.$/);
});

t.test("a shared agent is previewed, then copied", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  const card = await createAgent(ann, "First version.");
  const shared = await ann.press(card, "Share");
  const preview = await bob.follow(shared.text);
  t.match(preview.text, "First version.");
  await ann.press(card, "Instructions");
  await ann.ask("Second version.");
  const renewed = await bob.press(preview, "Add");
  t.match(
    renewed.text,
    /Read its instructions[^]*Second version/,
    "an edit since the preview is shown first",
  );
  await bob.press(await bob.press(renewed, "Add"), "Use");
  await ann.press(shared, "Stop sharing");
  await ann.press(await ann.press(card, "Delete"), "Delete");
  t.match((await requestOf(bob)).system, "Second version.");
  t.match((await bob.follow(shared.text)).text, "no longer shared");
});

t.test("an agent without file tools cannot send files, and one with them can list them", async (t) => {
  const ann = skye.person();
  await use(ann, "write_file", { path: "a/b.txt", content: "text" });
  t.match(await use(ann, "read_file", { path: "/workspace/" }), "a/b.txt (4 bytes)");
  const tools = await ann.press(await createAgent(ann, "Just talk."), "Tools");
  await ann.press(await ann.press(tools, "Files"), "Code");
  t.match(await use(ann, "send_message", { text: "Here", files: ["a/b.txt"] }), "may not send");
});
