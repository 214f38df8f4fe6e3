import { expect, expectText, type Task } from "../task.ts";

const LEASE = "Lease of flat 4, Mill Lane.\nThe rent is 940 euros a month.\nThe notice period is 11 weeks.\n";
const STOCK = "item,count\nbolts,120\nwashers,75\nhinges,18\n";
const TIMETABLE =
  "Расписание\nПонедельник: плавание, 17:00\nСреда: шахматы, 16:15\nПятница: рисование, 15:00\n";

export const files: Task[] = [
  {
    name: "files/read",
    async run(chat) {
      const file = { name: "lease.txt", content: LEASE };
      expectText((await chat.ask("How long is the notice period?", { file })).text, /\b11\b|eleven/i);
    },
  },
  {
    name: "files/table",
    heldOut: true,
    async run(chat) {
      const file = { name: "stock.csv", content: STOCK };
      expectText((await chat.ask("How many washers do we have?", { file })).text, /\b75\b/);
    },
  },
  {
    name: "files/write",
    async run(chat) {
      const [file] = (await chat.ask("Send me a file shopping.txt that lists milk, rice and soap.")).files;
      expect(file?.name === "shopping.txt", "shopping.txt was not sent");
      expectText(file.content, /^(?=.*milk)(?=.*rice)(?=.*soap)/is);
    },
  },
  {
    name: "files/read-ru",
    async run(chat) {
      const file = { name: "расписание.txt", content: TIMETABLE };
      expectText((await chat.ask("Во сколько шахматы?", { file })).text, /16[:.]15/);
    },
  },
];
