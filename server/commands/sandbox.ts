import { openEngine } from "../../tools/sandbox/engine.ts";
import { buildImage, hasImage } from "../../tools/sandbox/image.ts";
import { loadConfig } from "../configure.ts";

export async function sandbox(_args: string[]): Promise<void> {
  const { dockerHost, image } = loadConfig().tools.sandbox;
  const engine = openEngine(dockerHost);
  console.log(
    `${(await hasImage(engine, image)) ? "Rebuilding" : "Building"} ${image}. This takes a few minutes.`,
  );
  await buildImage(engine, image, new AbortController().signal, (text) => process.stdout.write(text));
  console.log(`${image} is ready. A running Skye picks it up by itself.`);
}
