/** Small real calls to each model, except the one that draws, where no call is small. */
import type { Endpoint } from "../../agent/endpoint.ts";
import { classify } from "../../agent/model-error.ts";
import { callService, statusOf } from "../../tools/media/service.ts";
import { createSpeaker } from "../../tools/media/speech.ts";
import { encodeMp3 } from "../../tools/media/mp3.ts";
import { transcribe } from "../../tools/media/transcribe.ts";
import { probeModel } from "../checks.ts";
import type { Config } from "../config.ts";
import { examine, off, ok, TIMEOUT_MS, warning, type Finding, type Verdict } from "./finding.ts";

const SECOND_OF_SILENCE_BYTES = 48_000;
/** Below this, the tools leave little room for a conversation. */
const MIN_CONTEXT_TOKENS = 8192;

async function checkChat({ model }: Config, main: Endpoint): Promise<Verdict> {
  const { callsTools, contextTokens, detail } = await probeModel({
    model: { ...model, main, choices: [main.model] },
  });
  if (!callsTools) return warning(`${detail} Choose a model that supports function tools.`);
  return contextTokens >= MIN_CONTEXT_TOKENS
    ? ok(detail)
    : warning(`${detail} Raise that to ${MIN_CONTEXT_TOKENS} or more on its server.`);
}

async function checkPictures(endpoint: Endpoint, signal: AbortSignal): Promise<Verdict> {
  const listing = await callService(endpoint, { signal, timeoutMs: TIMEOUT_MS }, (client, options) =>
    client.models.list(options),
  ).catch((error: unknown) => {
    if (![403, 404, 405].includes(statusOf(error) ?? 0)) throw error;
  });
  return listing?.data.some(({ id }) => id === endpoint.model)
    ? ok(`The endpoint lists ${endpoint.model}. No picture was drawn, because that costs money.`)
    : warning(
        `The endpoint answers, but does not list ${endpoint.model}. Ask Skye for a picture to be sure.`,
      );
}

export function checkModels(config: Config): Promise<Finding[]> {
  const { main, fallback, choices } = config.model;
  const { image, speech, transcribe: listener, voice } = config.tools.media;

  function optional(
    part: string,
    prefix: string,
    endpoint: Endpoint | undefined,
    check: (endpoint: Endpoint, signal: AbortSignal) => Promise<Verdict>,
  ): Promise<Finding> {
    const run = async () => {
      if (!endpoint) return off(`Set ${prefix}_MODEL to turn it on.`);
      return check(endpoint, AbortSignal.timeout(TIMEOUT_MS)).catch((error) =>
        Promise.reject(classify(error)),
      );
    };
    return examine(part, run, `Check ${prefix}_MODEL, ${prefix}_BASE_URL and ${prefix}_API_KEY.`);
  }

  return Promise.all([
    ...choices.map((model) =>
      examine(
        "Model",
        () => checkChat(config, { ...main, model }),
        `Check ${model === main.model ? "SKYE_MODEL" : `${model} in SKYE_MODELS`}, OPENAI_BASE_URL and OPENAI_API_KEY.`,
      ),
    ),
    optional("Fallback", "SKYE_FALLBACK", fallback, (endpoint) => checkChat(config, endpoint)),
    optional("Pictures", "SKYE_IMAGE", image, checkPictures),
    optional("Speech", "SKYE_SPEECH", speech, async (endpoint, signal) => {
      await createSpeaker(endpoint, voice)("Hello.", signal);
      return ok(`${endpoint.model} speaks as ${voice}.`);
    }),
    optional("Transcription", "SKYE_TRANSCRIBE", listener, async (endpoint, signal) => {
      await transcribe(endpoint, { bytes: await encodeMp3(Buffer.alloc(SECOND_OF_SILENCE_BYTES)) }, signal);
      return ok(`${endpoint.model} takes a recording.`);
    }),
  ]);
}
