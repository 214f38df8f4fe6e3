import type { Reason } from "../../../../tools/connections/errors.ts";
import { catalogue } from "../../wording.ts";

const FORM = "NAME URL [Header: value]";

export const words = catalogue({
  en: {
    title: "Connections",
    intro:
      "Connect your own apps through their MCP servers. Only you can use them, unless you share one in a group.",
    inGroup:
      "To lend this group a connection of yours, write /connections share NAME here. /connections unshare NAME ends that.",
    line: (name: string, count: number) => `• ${name}, tools: ${count}`,
    provided: "from the operator",
    add: "Add",
    refresh: "Refresh",
    revoke: "Ask before every action again",
    revoked: "I will ask again before every action.",
    unshare: (group: string) => `Stop sharing: ${group}`,
    moreShares: (count: number) => `Groups that also have it, and are not shown: ${count}.`,
    askAddress: `Send a name and the server's address, and a header if it needs one:\n${FORM}\n\nI delete a message that holds a credential.`,
    badForm: `Write it as /connections add ${FORM}\nThe name is up to 24 Latin letters, digits or hyphens, and the address begins with https://.`,
    removed: "I removed your message, because it looked as if it held a key or a password.",
    removedInGroup:
      "Your message looked as if it held a key or a password, so I am removing it. If I lack the right to, delete it yourself.",
    notRead: "I took your message for a connection's details, so I have not answered it.",
    fileNotRead:
      "I have not read that file, because such files often hold keys. To have me read it, send it with the caption /ask.",
    tooMany: (limit: number) => `You can have ${limit} connections. Delete one first.`,
    found: (name: string, count: number) => `${name} is connected. Tools: ${count}`,
    signIn: (name: string, minutes: number) =>
      `${name} needs you to sign in. This link is for you alone, and works once, within ${minutes} minutes:`,
    failed: (name: string) => `I could not connect ${name}.`,
    reasons: {
      blocked:
        "Its address is not on the public internet. The operator can allow it with SKYE_ALLOWED_PRIVATE_HOSTS.",
      unreachable: "The server cannot be reached, or is failing.",
      timeout: "The server did not answer in time.",
      unauthorized: "The server refused the credentials, or needs a header with a key.",
      signIn: "The sign-in was refused. Refresh the connection to try again.",
      notMcp: "There is no MCP server at that address. They often end in /mcp or /sse.",
      tooLarge: "The server's answer is too large.",
      withdrawn: "It has been deleted.",
    } satisfies Record<Reason, string>,
    sure: (name: string) => `Delete the connection ${name}? Groups lose it too.`,
    notYours: "You have no connection of that name. Add it in a direct chat with me, with /connections.",
    nameTaken: "Someone already shares a connection of that name here.",
    shared: (name: string) =>
      `Everyone here can now use ${name}, and read what it shows. Actions that change something wait for your approval.`,
    unshared: (name: string) => `${name} is no longer shared here.`,
    asks: (server: string, tool: string) => `May I run ${tool} on ${server}?`,
    whoDecides: "The connection's owner decides, within an hour.",
    decisions: { once: "Allow once", always: "Always allow", deny: "Deny" },
    decided: { once: "Allowed once", always: "Always allowed in this chat", deny: "Denied" },
    expired: "This request has expired, or was answered already.",
    notApprover: "Only the connection's owner can decide this.",
    page: {
      done: (who: string) =>
        `Signed in for the Telegram account “${who}”. You can close this page and return to Skye.`,
      refused: "The sign-in was not completed. You can try again with /connections.",
      stale: "This sign-in link has been used or has expired. Get a new one with /connections.",
    },
  },
  ru: {
    title: "Подключения",
    intro:
      "Подключайте свои приложения через их MCP-серверы. Они доступны только вам, пока вы не поделитесь ими в группе.",
    inGroup:
      "Чтобы открыть группе своё подключение, напишите здесь /connections share ИМЯ. Закрыть: /connections unshare ИМЯ.",
    line: (name, count) => `• ${name}, инструментов: ${count}`,
    provided: "от оператора",
    add: "Добавить",
    refresh: "Обновить",
    revoke: "Снова спрашивать перед действиями",
    revoked: "Я снова буду спрашивать перед каждым действием.",
    unshare: (group) => `Закрыть доступ: ${group}`,
    moreShares: (count) => `Групп, которым оно тоже открыто и которые здесь не показаны: ${count}.`,
    askAddress: `Пришлите имя, адрес сервера и, если нужно, заголовок:\n${FORM}\n\nСообщение с ключом я удалю.`,
    badForm: `Напишите так: /connections add ${FORM}\nИмя — до 24 латинских букв, цифр или дефисов, адрес начинается с https://.`,
    removed: "Я удалила ваше сообщение: похоже, в нём был ключ или пароль.",
    removedInGroup:
      "Похоже, в вашем сообщении был ключ или пароль, поэтому я его удаляю. Если у меня нет на это прав, удалите его сами.",
    notRead: "Я приняла ваше сообщение за данные подключения, поэтому не ответила на него.",
    fileNotRead:
      "Я не читала этот файл: в таких часто бывают ключи. Чтобы я его прочла, пришлите его с подписью /ask.",
    tooMany: (limit) => `Подключений может быть не больше ${limit}. Сначала удалите одно.`,
    found: (name, count) => `${name} подключено. Инструментов: ${count}`,
    signIn: (name, minutes) =>
      `Для ${name} нужно войти. Ссылка только для вас, одноразовая и действует ${minutes} минут:`,
    failed: (name) => `Не удалось подключить ${name}.`,
    reasons: {
      blocked: "Адрес не из открытого интернета. Оператор может разрешить его в SKYE_ALLOWED_PRIVATE_HOSTS.",
      unreachable: "Сервер недоступен или отвечает ошибкой.",
      timeout: "Сервер не ответил вовремя.",
      unauthorized: "Сервер отклонил ключ или ждёт заголовок с ключом.",
      signIn: "Вход отклонён. Обновите подключение, чтобы попробовать снова.",
      notMcp: "По этому адресу нет MCP-сервера. Обычно адрес кончается на /mcp или /sse.",
      tooLarge: "Ответ сервера слишком велик.",
      withdrawn: "Оно удалено.",
    },
    sure: (name) => `Удалить подключение ${name}? Группы тоже его потеряют.`,
    notYours: "У вас нет подключения с таким именем. Добавьте его в личном чате со мной: /connections.",
    nameTaken: "Здесь уже кто-то поделился подключением с таким именем.",
    shared: (name) =>
      `Теперь все здесь могут пользоваться ${name} и читать его данные. Изменения будут ждать вашего разрешения.`,
    unshared: (name) => `${name} здесь больше недоступно.`,
    asks: (server, tool) => `Можно выполнить ${tool} в ${server}?`,
    whoDecides: "Решает владелец подключения, в течение часа.",
    decisions: { once: "Разрешить раз", always: "Разрешать всегда", deny: "Отказать" },
    decided: { once: "Разрешено один раз", always: "Всегда разрешено в этом чате", deny: "Отказано" },
    expired: "Запрос устарел или на него уже ответили.",
    notApprover: "Решить может только владелец подключения.",
    page: {
      done: (who) => `Вход выполнен для аккаунта Telegram «${who}». Закройте страницу и вернитесь к Скай.`,
      refused: "Вход не завершён. Попробовать снова можно через /connections.",
      stale: "Эта ссылка уже использована или устарела. Получите новую через /connections.",
    },
  },
});
