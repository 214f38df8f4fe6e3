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

/** An MCP server with read-only tools. `answer` gives a call's content type and then the pieces of its body. */
export async function serveMcp(t, names, answer, description = "") {
  const tools = names.map((name) => ({
    name,
    description,
    inputSchema: { type: "object", properties: { n: { type: "number", description } } },
    annotations: { readOnlyHint: true },
  }));
  const server = await serve(async (request, response, body) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    const send = (result) => sendJson(response, 200, { jsonrpc: "2.0", id, result });
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/list") return send({ tools });
    if (method === "initialize") {
      const { protocolVersion } = params;
      return send({
        protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "heavy", version: "1" },
      });
    }
    const [type, ...pieces] = answer(params.name, id, request.url);
    response.writeHead(200, { "content-type": type });
    for (const piece of pieces) response.write(piece);
    response.end();
  });
  t.teardown(() => server.close());
  return { ...server, host: `127.0.0.1:${server.port}` };
}

/** One tool for each of `RESULTS`. `/events` answers as a stream, and `/json` whole. */
export function startHeavyMcp(t, bytes) {
  const results = Object.fromEntries(
    Object.entries(RESULTS).map(([name, make]) => [name, Buffer.from(JSON.stringify(make(bytes)))]),
  );
  return serveMcp(t, Object.keys(results), (name, id, path) => {
    const message = [`{"jsonrpc":"2.0","id":${id},"result":`, results[name], "}"];
    if (path === "/json") return ["application/json", ...message];
    return ["text/event-stream", ": hello\r\n\r\nevent: message\r\ndata: ", ...message, "\r\n\r\n"];
  });
}

/** The most memory that a process has held so far. Linux only. */
export const peakMiB = ({ child }) =>
  Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024);
