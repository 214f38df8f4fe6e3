/** Telegram in bad weather, and a record of each message that it took. */
import { sleep } from "../support/util.ts";
import { weighted } from "./dice.ts";
import { marksIn } from "./marks.ts";

export const TELEGRAM_TROUBLES = ["fails", "hangs up", "stalls", "limits", "loses replies"];
const USUALLY = weighted({ ...Object.fromEntries(TELEGRAM_TROUBLES.map((name) => [name, 1])), works: 245 });

export function playTelegram(world) {
  const { telegram } = world.skye;
  const dice = world.dice("telegram");
  const chats = new Map(world.chats.map((chat) => [chat.id, chat]));

  telegram.intercept = async (method, { chat_id, text }) => {
    // The stand-in's own record would fill the memory of a long run.
    telegram.calls.length = telegram.sent.length = 0;
    const chat = chats.get(chat_id);
    if (!chat) return;
    const stranger = marksIn(text).find((found) => found.chat !== chat.number);
    if (stranger) world.find("isolated", `chat ${chat.number} was sent ${stranger.mark}`);

    const from = Date.now();
    const isMessage = /^send(Message|Photo)$/.test(method);
    const trouble = world.weather.telegram ?? (world.weather.flaky ? dice.pick(USUALLY) : "works");
    if (trouble !== "works") world.count(`Telegram ${trouble}`);
    if (trouble === "fails") return { status: 502, description: "Bad Gateway" };
    if (trouble === "hangs up") return "drop";
    if (trouble === "limits")
      return {
        status: 429,
        description: "Too Many Requests",
        parameters: { retry_after: dice.between(1, 3) },
      };
    if (trouble === "stalls") await sleep(dice.between(500, 4000));
    const lostReply = trouble === "loses replies";
    if (isMessage) chat.sent.push({ text: text ?? "[file]", from, to: Date.now(), lostReply });
    if (lostReply) return "drop";
  };
}
