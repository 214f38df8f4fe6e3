import { enqueue } from "../../db/outbox.ts";
import { languageOf, listOwners, updateScope } from "../../db/scopes.ts";
import { button } from "./buttons.ts";
import { screenParcel, type Visit } from "./command.ts";
import { catalogue } from "./wording.ts";

const words = catalogue({
  en: {
    private:
      "Hello! I am a private assistant. I have asked my owner to let you in, and will write when they do.",
    unowned: "Hello! I am a private assistant, and I am not open to anyone yet.",
    request: (who: string, isGroup: boolean) => `${isGroup ? "The group " : ""}${who} asks for access.`,
    allow: "Allow",
    ban: "Ban",
  },
  ru: {
    private:
      "Здравствуйте! Я частный ассистент. Я попросила владельца открыть вам доступ и напишу, когда он ответит.",
    unowned: "Здравствуйте! Я частный ассистент и пока никому не доступна.",
    request: (who, isGroup) => `${isGroup ? "Группа " : ""}${who} просит доступ.`,
    allow: "Разрешить",
    ban: "Заблокировать",
  },
});

/** A stranger gets one reply, and the owners one request. */
export async function requestAccess({ tx, scope, place, language, message }: Visit): Promise<void> {
  if (scope.access !== "unknown") return;
  await updateScope(tx, scope.id, { access: "requested" });
  const owners = await listOwners(tx);
  await enqueue(tx, place, screenParcel(words[language][owners.length > 0 ? "private" : "unowned"]));
  const username = message?.chat.username;
  const who = `${scope.title} (${username ? `@${username}, ` : ""}${scope.chat_id})`;
  for (const owner of owners) {
    const { request, allow, ban } = words[languageOf(owner)];
    const buttons = [
      [button(allow, "admin", "allow", scope.chat_id), button(ban, "admin", "ban", scope.chat_id)],
    ];
    await enqueue(
      tx,
      { scopeId: owner.id, topic: 0 },
      screenParcel({ text: request(who, scope.kind === "group"), buttons }),
    );
  }
}
