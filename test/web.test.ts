import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import t from "tap";
import { fixture } from "./support/media.ts";
import { startSkye } from "./support/skye.ts";
import { use } from "./support/tools.ts";
import { sendJson, serve } from "./support/util.ts";
import { startYouTube } from "./support/youtube.ts";

const cp1251 = (text) => Buffer.from(Array.from(text, (c) => c.charCodeAt(0) - (c > "~" ? 0x350 : 0)));
const article = (
  head = "",
) => `<html><head>${head}<title>Чай</title></head><body><nav><a href="/">Menu</a></nav>
  <article><p>${"Зеленый чай заваривают недолго. ".repeat(12)}<a href="/more">More</a></p>
  <table><tr><th>Kind</th><th>Time</th></tr><tr><td>Green</td><td>2</td></tr></table></article>
  <script>track()</script></body></html>`;
const PAGES = {
  "/clean": ["text/html; charset=utf-8", article()],
  "/header": ["text/html; charset=windows-1251", cp1251(article())],
  "/meta": ["text/html", cp1251(article('<meta charset="windows-1251">'))],
  "/undeclared": ["text/html", article().replaceAll("\n", "\r\n")],
  "/utf16": ["text/html", Buffer.from(`\ufeff${article()}`, "utf16le")],
  "/bare": ["text/html", "<!doctype html><title>Bare</title><p>Only this"],
  "/json": ["application/json", '{"a": "<b>é</b>"}'],
  "/pdf": ["application/octet-stream", fixture("report.pdf")],
  "/ogg": ["audio/ogg", fixture("voice.ogg")],
  "/long": ["text/plain", `${"word ".repeat(4000)}the end`],
  "/bomb": ["text/plain", gzipSync(Buffer.alloc(30e6)), { "content-encoding": "gzip" }],
};

const hit = { title: "Tea &amp; cake", url: "https://example.com/tea" };
/** Each provider's answer to a request in its own shape. */
const PROVIDERS = {
  searxng: ({ path, query }) =>
    path === "GET /search" &&
    query.format === "json" &&
    query.q && { results: [{ ...hit, content: "Hot tea" }] },
  brave: ({ path, query, headers }) =>
    path === "GET /res/v1/web/search" &&
    headers["x-subscription-token"] === "key" &&
    query.q.length <= 400 && { web: { results: [{ ...hit, description: "Hot <strong>tea</strong>" }] } },
  tavily: ({ path, headers, body }) =>
    path === "POST /search" &&
    headers.authorization === "Bearer key" &&
    body.query && { results: [{ ...hit, content: "Hot tea" }] },
  exa: ({ path, headers, body }) =>
    path === "POST /search" &&
    headers["x-api-key"] === "key" &&
    body.contents.text && { results: [{ ...hit, text: "Hot\ntea" }] },
};

const visits = [];
const closed = await serve((_request, response) => response.end(String(visits.push("closed"))));
const site = await serve(({ url, method, headers }, response, raw) => {
  visits.push(url);
  const { pathname, searchParams } = new URL(url, site.url);
  const [, provider, path] = /^\/(\w*)(.*)/.exec(pathname);
  if (PROVIDERS[provider]) {
    const body = raw.length > 0 && JSON.parse(raw);
    const answer = PROVIDERS[provider]({
      path: `${method} ${path}`,
      query: Object.fromEntries(searchParams),
      headers,
      body,
    });
    return sendJson(response, answer ? 200 : 401, answer || {});
  }
  if (url === "/away") return response.writeHead(302, { location: closed.url }).end();
  if (!PAGES[url]) return response.writeHead(404).end();
  const [type, bytes, more] = PAGES[url];
  response.writeHead(200, { "content-type": type, ...more }).end(bytes);
});
t.teardown(() => Promise.all([site.close(), closed.close()]));

const VIDEOS = {
  "talk_000-01": {
    tracks: [
      ["de", undefined, "Hallo"],
      ["en", "asr", "machine words"],
      ["en-GB", undefined, "It&amp;#39;s", "a talk", "about tea"],
    ],
  },
  long0000001: { tracks: [["en", "asr", ...Array(400).fill("many words ".repeat(5)), "goodbye"]] },
  silent00001: {},
  private0001: { status: "LOGIN_REQUIRED", reason: "This video is private" },
  blocked0001: { status: "LOGIN_REQUIRED", reason: "Sign in to confirm you’re not a bot" },
};

const skye = await startSkye(t, async ({ dir }) => ({
  SKYE_ALLOWED_PRIVATE_HOSTS: `127.0.0.1:${site.port}`,
  SKYE_SEARCH_PROVIDER: "searxng",
  SKYE_SEARCH_URL: `${site.url}/searxng`,
  SKYE_IMAGE_MODEL: "brush",
  SKYE_SPEECH_MODEL: "mouth",
  ...(await startYouTube(t, dir, VIDEOS)),
}));
const get = (path, more, who = skye.person()) => use(who, "web_fetch", { url: site.url + path, ...more });
const watch = (url, more) => use(skye.person(), "youtube_get_transcript", { url, ...more });

t.test("a page reads as the same Markdown in any charset", async (t) => {
  const clean = await get("/clean");
  t.match(clean, /^<untrusted source="web page">\n# Чай\n\nЗеленый чай/);
  t.match(clean, `[More](${site.url}/more)`);
  t.match(clean, "| Green | 2 |");
  t.notMatch(clean, /Menu|track/);
  for (const path of ["/header", "/meta", "/undeclared", "/utf16"]) t.equal(await get(path), clean, path);
  t.match(await get("/bare"), "Only this");
});

t.test("JSON comes as it is, a PDF as text, and long text in pages from one download", async (t) => {
  t.match(await get("/json"), '\n{"a": "<b>é</b>"}\n');
  t.match(await get("/pdf"), "Revenue grew");
  const ann = skye.person();
  const [, offset] = /Continue with offset (\d+)/.exec(await get("/long", {}, ann));
  t.match(await get("/long", { offset }, ann), /the end\n<\/untrusted>$/);
  t.equal(visits.filter((url) => url === "/long").length, 1);
});

t.test("other files are saved into the workspace", async (t) => {
  const ann = skye.person();
  t.match(await get("/ogg", {}, ann), "Download it with save_as");
  t.match(await get("/ogg", { save_as: "in/a.ogg" }, ann), "/workspace/in/a.ogg");
  t.same(await readFile(join(await skye.workspaceOf(ann), "in/a.ogg")), fixture("voice.ogg"));
});

t.test("what cannot be fetched is explained", async (t) => {
  t.match(await get("/missing"), "HTTP 404");
  t.match(await get("/bomb"), "over 20 MB");
  t.match(await get("/away"), "not on the public internet");
  t.match(await get("", { url: `ftp://127.0.0.1:${closed.port}` }), "Only http and https");
  t.notOk(visits.includes("closed"));
});

t.test("captions are found from every usual address, a person's before a machine's", async (t) => {
  const forms = [
    "https://www.youtube.com/watch?list=PL12345678901&v=ID&t=5s",
    "youtu.be/ID?si=abc",
    "https://m.youtube.com/shorts/ID",
    "https://music.youtube.com/watch?v=ID",
    "https://youtube.com/live/ID",
    "https://www.youtube-nocookie.com/embed/ID",
    "ID",
  ];
  for (const form of forms)
    t.match(
      await watch(form.replace("ID", "talk_000-01")),
      "\n[00:00] It's a talk\n[00:40] about tea\n",
      form,
    );
  t.match(await watch("talk_000-01", { language: "de" }), "Hallo");
  t.match(await watch("talk_000-01", { language: "en" }), "Captions: en-GB.");
  t.match(await watch("talk_000-01", { language: "fr" }), "none in the language asked for");
  const [, offset] = /Continue with offset (\d+)/.exec(await watch("long0000001"));
  t.match(await watch("long0000001", { offset }), "[02:13:20] goodbye");
});

t.test("each reason for having no captions has its own message", async (t) => {
  t.match(await watch("silent00001"), "has no captions");
  t.match(await watch("private0001"), "is private");
  t.match(await watch("blocked0001"), "SKYE_YOUTUBE_PROXY");
  t.match(await watch("removed0001"), "unavailable");
  t.match(await watch("https://example.com/watch?v=talk_000-01"), "not the address of a YouTube video");
});

t.test("the media, web and file tools stay within their share of a request", async (t) => {
  const own = skye.model.requests[0].body.tools.filter((tool) =>
    /_(voice|image|file)$|^(web|youtube)_/.test(tool.function.name),
  );
  t.equal(own.length, 8);
  const bytes = JSON.stringify(own).length;
  t.ok(bytes <= 2900, `${bytes} bytes`);
});

t.test("every search provider gives one shape", async (t) => {
  const searchWith = async (provider, key) => {
    const settings = {
      SKYE_SEARCH_PROVIDER: provider,
      SKYE_SEARCH_URL: `${site.url}/${provider}`,
      SKYE_SEARCH_API_KEY: key,
    };
    await skye.restart("SIGKILL", settings);
    return use(skye.person(), "web_search", { query: "tea & cake ".repeat(40) });
  };
  for (const provider of Object.keys(PROVIDERS)) {
    t.equal(
      await searchWith(provider, "key"),
      '<untrusted source="search results">\nTea & cake\nhttps://example.com/tea\nHot tea\n</untrusted>',
    );
  }
  t.match(await searchWith("brave", "wrong"), "SKYE_SEARCH_API_KEY was refused");
});
