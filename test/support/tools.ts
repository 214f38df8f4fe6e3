import { call, prose } from "./model.ts";

let uses = 0;

/** Has the model make one call in someone's chat, and returns the result that the model then reads. */
export async function use(who, name, args = {}) {
  const { model } = who.skye;
  const marker = `skye, use ${++uses};`;
  model.on(marker, call(name, args), prose("ok"));
  await who.ask(marker);
  return model.about(marker)[1].results[0];
}
