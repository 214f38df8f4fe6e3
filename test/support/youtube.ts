/** A stand-in for YouTube, reached as a proxy, so that no request leaves this machine. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { sendJson } from "./util.ts";

/** `videos` maps an id to `{ tracks: [[language, kind, ...captions]] }` or to a playability status. */
export async function startYouTube(t, dir, videos) {
  const [key, cert] = [join(dir, "youtube.key"), join(dir, "youtube.crt")];
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=stand-in -addext subjectAltName=DNS:www.youtube.com";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });

  async function player(incoming, response) {
    const { videoId, context } = await json(incoming);
    if (context.client.clientName !== "ANDROID") return sendJson(response, 400, {});
    const { tracks, ...playabilityStatus } = videos[videoId] ?? { status: "ERROR" };
    const captionTracks = tracks?.map(([languageCode, kind], index) => ({
      languageCode,
      kind,
      baseUrl: `https://www.youtube.com/api/timedtext?v=${videoId}&track=${index}&fmt=srv3`,
    }));
    sendJson(response, 200, {
      playabilityStatus: { status: "OK", ...playabilityStatus },
      videoDetails: { title: "A talk", author: "A channel" },
      captions: tracks && { playerCaptionsTracklistRenderer: { captionTracks } },
    });
  }

  const site = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (incoming, response) => {
    const { pathname, searchParams: query } = new URL(incoming.url, "https://www.youtube.com");
    if (pathname === "/watch") return response.end('<script>{"INNERTUBE_API_KEY":"key"}</script>');
    if (pathname === "/youtubei/v1/player") return void player(incoming, response);
    if (query.has("fmt")) return response.end("<timedtext><body></body></timedtext>");
    const captions = videos[query.get("v")].tracks[query.get("track")].slice(2);
    const lines = captions.map((text, index) => `<text start="${index * 20}" dur="20">${text}</text>`);
    response.end(`<transcript>${lines.join("")}</transcript>`);
  });
  const proxy = createProxy().on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    site.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => void proxy.close());
  return { SKYE_YOUTUBE_PROXY: `http://127.0.0.1:${proxy.address().port}`, NODE_EXTRA_CA_CERTS: cert };
}
