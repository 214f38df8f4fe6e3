import { once } from "node:events";
import { createConnection } from "node:net";
import { pino } from "pino";
import { connect } from "../../tools/connections/mcp.ts";
import { operatorServer, readServerFile } from "../../tools/connections/operator.ts";
import type { Server } from "../../tools/connections/server.ts";
import { checkSandbox } from "../../tools/sandbox/check.ts";
import type { WebSettings } from "../../tools/settings.ts";
import { findSkills } from "../../tools/skills/folders.ts";
import { search } from "../../tools/web/search.ts";
import type { Config } from "../config.ts";
import {
  examine,
  fault,
  off,
  ok,
  reasonFor,
  TIMEOUT_MS,
  warning,
  type Finding,
  type Verdict,
} from "./finding.ts";

const deadline = () => AbortSignal.timeout(TIMEOUT_MS);

async function checkSearch(settings: WebSettings["search"]): Promise<Verdict> {
  if (!settings) return off("Set SKYE_SEARCH_PROVIDER to turn it on.");
  return (await search(settings, "weather", deadline())).length > 0
    ? ok(`${settings.provider} finds results.`)
    : warning(`${settings.provider} answers, but found nothing for “weather”. Check its engines.`);
}

async function checkProxy(proxy: string): Promise<Verdict> {
  const { hostname, port, protocol, host } = new URL(proxy);
  const socket = createConnection(
    Number(port) || (protocol === "https:" ? 443 : 80),
    hostname.replace(/[[\]]/g, ""),
  );
  await once(socket, "connect", { signal: deadline() }).finally(() => socket.destroy());
  return ok(`${host} takes connections.`);
}

async function checkCollector(url: string | undefined): Promise<Verdict> {
  if (!url) return off("Set OTEL_EXPORTER_OTLP_ENDPOINT to turn them on.");
  const headers = { "content-type": "application/json" };
  const body = '{"resourceSpans":[]}';
  const { status } = await fetch(`${url}/v1/traces`, { method: "POST", headers, body, signal: deadline() });
  if (status < 300) return ok("The collector takes traces.");
  return [401, 403].includes(status)
    ? warning("The collector wants credentials, which this check does not send.")
    : fault(
        `The collector answers ${status}. OTEL_EXPORTER_OTLP_ENDPOINT must be its HTTP port, without /v1/traces.`,
      );
}

async function checkSkills(dir: string): Promise<Verdict> {
  const refused: string[] = [];
  const write = (line: string) => {
    const { folder, reason } = JSON.parse(line) as Record<string, string>;
    refused.push(`${folder} (${reason})`);
  };
  const found = `Found ${(await findSkills(dir, pino({}, { write }))).length} in ${dir}.`;
  return refused.length > 0 ? warning(`${found} Mend SKILL.md in ${refused.join(", ")}.`) : ok(found);
}

async function checkServer(server: Server): Promise<Verdict> {
  const link = await connect(await server.address());
  const tools = await link.listTools(deadline()).finally(() => link.close());
  return ok(`${server.name} answers. Tools: ${tools.length}.`);
}

export async function checkServers({ tools: { mcpConfig } }: Config): Promise<Finding[]> {
  try {
    const checks = (mcpConfig ? await readServerFile(mcpConfig) : []).map(([name, entry]) =>
      examine("MCP server", () => checkServer(operatorServer(name, entry)), `Check ${name} in ${mcpConfig}.`),
    );
    return await Promise.all(checks);
  } catch (error) {
    return [{ part: "MCP server", ...fault(reasonFor(error)) }];
  }
}

export function checkServices({ tools: { web, skillsDir }, settings }: Config): Promise<Finding[]> {
  const { youtubeProxy } = web;
  return Promise.all([
    examine("Search", () => checkSearch(web.search), "Check SKYE_SEARCH_URL and SKYE_SEARCH_API_KEY."),
    examine(
      "Traces",
      () => checkCollector(settings.OTEL_EXPORTER_OTLP_ENDPOINT),
      "Check OTEL_EXPORTER_OTLP_ENDPOINT.",
    ),
    ...(youtubeProxy
      ? [examine("YouTube proxy", () => checkProxy(youtubeProxy), "Check SKYE_YOUTUBE_PROXY.")]
      : []),
    ...(skillsDir ? [examine("Skills", () => checkSkills(skillsDir))] : []),
  ]);
}

export async function checkCode({ tools, settings }: Config): Promise<Finding[]> {
  const parts = { engine: "Engine", image: "Image", volume: "Volume" };
  return (await checkSandbox(tools)).map(({ part, ok: isSound, detail }) => {
    if (isSound) return { part: parts[part], ...ok(detail) };
    // Running without an engine is a choice, unless the settings name one.
    const isChoice = part === "engine" && !settings.DOCKER_HOST;
    return {
      part: parts[part],
      ...(isChoice ? warning(`${detail} Until then code cannot run.`) : fault(detail)),
    };
  });
}
