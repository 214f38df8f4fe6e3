import { call, say } from "./model.ts";

let uses = 0;

/** Has the model make one call in someone's chat, and returns the request that holds the result. */
export async function requestAfter(who, name, args = {}) {
  const marker = `use ${++uses};`;
  who.skye.model.on(marker, call(name, args), say("done"));
  await who.send(`/ask ${marker}`);
  while ((await who.next()).text !== "done");
  return who.skye.model.about(marker).at(-1);
}

/** The result that the model reads after one call. */
export const use = async (who, name, args = {}) => (await requestAfter(who, name, args)).results[0];
