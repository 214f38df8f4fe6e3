/** Large inputs, and servers that hand them out without doing much work themselves. */
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { use } from "./tools.ts";
import { sendJson, serve } from "./util.ts";

export const MB = 1_000_000;

export const logOf = (bytes) => Buffer.alloc(bytes, "2031-05-04 12:00:01 INFO запрос handled in 12 ms\n");

/** An article of about this many bytes. */
export function pageOf(bytes) {
  const paragraph =
    "<p>The harbour <a href='/tide'>tide</a> turned at six, and the boats came <b>home</b>.</p>\n";
  return Buffer.from(
    `<html><body><article>${paragraph.repeat(bytes / paragraph.length)}</article></body></html>`,
  );
}

/** Puts files into a chat's workspace as a command would. `files` maps paths to contents. */
export async function plant(who, files) {
  await use(who, "write_file", { path: "first.txt", content: "first" });
  const root = await who.skye.workspaceOf(who);
  for (const [path, content] of Object.entries(files)) {
    await mkdir(join(root, path, ".."), { recursive: true });
    await writeFile(join(root, path), content);
  }
  return root;
}

export const numbered = (count, entry) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n)));

/** The results that a connection can be heavy with, each as JSON of about `bytes`. */
const RESULTS = {
  text: (bytes) => ({ content: [{ type: "text", text: `START ${String(logOf(bytes * 0.95))} END` }] }),
  rows: (bytes) => ({
    content: [],
    structuredContent: { rows: Array(Math.floor(bytes / 26)).fill({ id: 123456, tag: "abc" }) },
  }),
  files: (bytes) => ({
    content: Array.from({ length: 10 }, (_, n) => ({
      type: "resource",
      resource: {
        uri: `file:///part${n}.bin`,
        blob: randomBytes(Math.floor(bytes * 0.075)).toString("base64"),
      },
    })),
  }),
};

/** An MCP server with one read-only tool for each of `RESULTS`. `/events` answers as a stream, `/json` whole. */
export async function startHeavyMcp(t, bytes) {
  const results = Object.fromEntries(
    Object.entries(RESULTS).map(([name, make]) => [name, Buffer.from(JSON.stringify(make(bytes)))]),
  );
  const tools = Object.keys(results).map((name) => ({
    name,
    inputSchema: { type: "object", properties: { n: { type: "number" } } },
    annotations: { readOnlyHint: true },
  }));
  const server = await serve(async (request, response, body) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    const answer = (result) => sendJson(response, 200, { jsonrpc: "2.0", id, result });
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/list") return answer({ tools });
    if (method === "initialize") {
      const { protocolVersion } = params;
      return answer({
        protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "heavy", version: "1" },
      });
    }
    const isStream = request.url === "/events";
    response.writeHead(200, { "content-type": isStream ? "text/event-stream" : "application/json" });
    response.write(
      `${isStream ? ": hello\r\n\r\nevent: message\r\ndata: " : ""}{"jsonrpc":"2.0","id":${id},"result":`,
    );
    response.write(results[params.name]);
    response.end(isStream ? "}\r\n\r\n" : "}");
  });
  t.teardown(() => server.close());
  return { ...server, host: `127.0.0.1:${server.port}`, results };
}

/** The most memory that a process has held so far. Linux only. */
export const peakMiB = ({ child }) =>
  Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024);
