import { may } from "../../../agent/permissions.ts";
import { payloadOf, type Work } from "../../../agent/work.ts";
import type { Screen } from "../../../db/outbox.ts";
import { deleteSkill, listSkills, saveSkill } from "../../../db/skills.ts";
import { readUpload } from "../../../tools/skills/format.ts";
import * as limits from "../../../tools/skills/refusal.ts";
import { SkillRefusal, type Reason } from "../../../tools/skills/refusal.ts";
import { shorten } from "../../../agent/text.ts";
import type { Edge } from "../../edge.ts";
import { repliedTo } from "../addressing.ts";
import { button } from "../buttons.ts";
import {
  confirm,
  finishWork,
  localeOf,
  paginate,
  queueWork,
  screenParcel,
  type Command,
  type Response,
  type Visit,
} from "../command.ts";
import { withUpload } from "../downloads.ts";
import { catalogue, common } from "../wording.ts";

const HEADER = "---\nname: weekly-report\ndescription: …\n---";

const words = catalogue({
  en: {
    title: "Skills",
    intro: "Skills are instructions that I follow for certain tasks.",
    shared: "In every chat:",
    own: "Added here:",
    howTo: "To add one, send its SKILL.md or a zip of its folder, with /skills as the caption.",
    sure: (name: string) => `Delete the skill ${name}?`,
    added: (name: string) => `The skill ${name} is installed. I will use it when a task calls for it.`,
    replaced: (name: string) => `The skill ${name} is updated.`,
    refused: "I could not install that skill.",
    unavailable: "Telegram would not give me the file. Send it again.",
    reasons: {
      tooLarge: `A skill may take up to ${limits.MAX_SKILL_MB} MB, unpacked.`,
      tooManyFiles: `A skill may have up to ${limits.MAX_SKILL_FILES} files.`,
      tooManySkills: `A chat may have ${limits.MAX_SKILLS} skills of its own. Delete one in /skills first.`,
      brokenZip: "The zip is damaged, has a password, or is packed in an unusual way.",
      escapes: "This path leads outside the skill's folder:",
      link: "Links and special files are not allowed, and this is one:",
      repeated: "The zip has two files with this name:",
      noManifest: "There is no SKILL.md in the zip.",
      severalManifests: "The zip holds several skills. Send them one at a time.",
      noHeader: "Send a zip, or a SKILL.md that begins with a header like this:",
      badHeader: "The header of SKILL.md is not valid YAML near this line:",
      badName: "The header needs a name of up to 64 letters, digits and hyphens.",
      badDescription: `The header needs a description of up to ${limits.MAX_DESCRIPTION_LENGTH} characters.`,
      tooLong: `SKILL.md may have up to ${limits.MAX_INSTRUCTIONS_LENGTH} characters. Move details to other files.`,
    } satisfies Record<Reason, string>,
  },
  ru: {
    title: "Навыки",
    intro: "Навыки — это инструкции, которым я следую в определённых задачах.",
    shared: "Во всех чатах:",
    own: "Добавлены здесь:",
    howTo: "Чтобы добавить навык, пришлите его SKILL.md или zip с его папкой и подписью /skills.",
    sure: (name) => `Удалить навык ${name}?`,
    added: (name) => `Навык ${name} установлен. Я воспользуюсь им, когда он подойдёт к задаче.`,
    replaced: (name) => `Навык ${name} обновлён.`,
    refused: "Я не смогла установить этот навык.",
    unavailable: "Telegram не отдал мне файл. Пришлите его ещё раз.",
    reasons: {
      tooLarge: `В распакованном виде навык может занимать до ${limits.MAX_SKILL_MB} МБ.`,
      tooManyFiles: `В навыке может быть до ${limits.MAX_SKILL_FILES} файлов.`,
      tooManySkills: `В чате может быть до ${limits.MAX_SKILLS} своих навыков. Сначала удалите один в /skills.`,
      brokenZip: "Архив повреждён, защищён паролем или сжат необычным способом.",
      escapes: "Этот путь ведёт за пределы папки навыка:",
      link: "Ссылки и специальные файлы запрещены, а в архиве есть такой:",
      repeated: "В архиве два файла с таким именем:",
      noManifest: "В архиве нет SKILL.md.",
      severalManifests: "В архиве несколько навыков. Пришлите их по одному.",
      noHeader: "Пришлите zip или SKILL.md, который начинается с такого заголовка:",
      badHeader: "В заголовке SKILL.md ошибка YAML около этой строки:",
      badName: "В заголовке нужно поле name: до 64 букв, цифр и дефисов.",
      badDescription: `В заголовке нужно поле description длиной до ${limits.MAX_DESCRIPTION_LENGTH} символов.`,
      tooLong: `В SKILL.md может быть до ${limits.MAX_INSTRUCTIONS_LENGTH} символов. Вынесите подробности в другие файлы.`,
    },
  },
});

type Words = (typeof words)["en"];

function refusalScreen(say: Words, { reason, subject }: SkillRefusal): Screen {
  return {
    text: `${say.refused} ${say.reasons[reason]}`,
    code: reason === "noHeader" ? HEADER : subject || undefined,
  };
}

async function show({ edge, tx, scope, language }: Visit, page = ""): Promise<Screen> {
  const say = words[language];
  const own = await listSkills(tx, scope.id);
  const { items, pager } = paginate(own, page, (label, to) => button(label, "skills", "show", to));
  const sharedNames = edge.skills.shared.map(({ name }) => name).join(", ");
  const lines = items.map(({ name, description }) => `${name}: ${shorten(description, 200)}`);
  const parts = [
    say.intro,
    `${say.shared} ${sharedNames}`,
    own.length > 0 && [say.own, ...lines].join("\n"),
    say.howTo,
  ];
  return {
    title: say.title,
    text: parts.filter(Boolean).join("\n\n"),
    buttons: [
      ...items.map(({ id, name }) => [button(`${common[language].delete} ${name}`, "skills", "ask", id)]),
      pager,
    ],
  };
}

async function run(visit: Visit): Promise<Response> {
  const { message, language } = visit;
  const document = message && (message.document ?? repliedTo(message)?.document);
  if (!document) return show(visit);
  if (!(await may(visit.actor, "configure"))) return { text: common[language].admin };
  if ((document.file_size ?? 0) > limits.MAX_SKILL_MB * 2 ** 20) {
    return refusalScreen(words[language], new SkillRefusal("tooLarge"));
  }
  await queueWork(visit, "skills", { fileId: document.file_id });
}

async function install(edge: Edge, work: Work, say: Words): Promise<void> {
  const { fileId } = payloadOf<{ fileId: string }>(work.job);
  const skill = await withUpload(edge, work, fileId, readUpload);
  if (!skill) return finishWork(work, `${say.refused} ${say.unavailable}`);
  await work.commit(async (tx) => {
    const own = await listSkills(tx, work.scope.id);
    const replaces = own.some(({ name }) => name === skill.name);
    if (!replaces && own.length >= limits.MAX_SKILLS) throw new SkillRefusal("tooManySkills");
    await saveSkill(tx, work.scope.id, skill);
    return {
      outbox: [screenParcel(say[replaces ? "replaced" : "added"](skill.name))],
      end: { outcome: "done" },
    };
  });
}

export const skills: Command = {
  name: "skills",
  about: { en: "See, add and delete skills", ru: "Посмотреть, добавить и удалить навыки" },
  run,
  actions: {
    show: { run: show },
    ask: {
      permission: "configure",
      async run(visit, id) {
        const { tx, scope, language } = visit;
        const skill = (await listSkills(tx, scope.id)).find((own) => own.id === Number(id));
        if (!skill) return { toast: common[language].gone };
        const yes = button(common[language].delete, "skills", "delete", id);
        return confirm(visit, words[language].sure(skill.name), yes, button("", "skills", "show"));
      },
    },
    delete: {
      permission: "configure",
      async run(visit, id) {
        await deleteSkill(visit.tx, visit.scope.id, Number(id));
        return show(visit);
      },
    },
  },
  async work(edge, work) {
    const say = words[localeOf(work.scope).language];
    try {
      await install(edge, work, say);
    } catch (error) {
      if (!(error instanceof SkillRefusal)) throw error;
      await finishWork(work, refusalScreen(say, error));
    }
  },
};
