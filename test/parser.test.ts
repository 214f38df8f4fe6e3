import { constants, deflateRawSync } from "node:zlib";
import { Zip } from "fflate";
import t from "tap";
import { startSkye } from "./support/skye.ts";

const skye = await startSkye(t);

/** A megabyte that unpacks to a gigabyte. */
function hugeDocx() {
  const block = deflateRawSync(Buffer.alloc(1e7, " "), { finishFlush: constants.Z_FULL_FLUSH });
  const chunks = [];
  const zip = new Zip((_error, chunk) => chunks.push(chunk));
  const entry = { filename: "word/document.xml", size: 1e9, crc: 0, compression: 8 };
  zip.add(entry);
  entry.ondata(null, Buffer.concat([...Array(100).fill(block), deflateRawSync("")]), true);
  zip.end();
  return Buffer.concat(chunks);
}

t.test("a document that exhausts its parser holds up nobody else", async (t) => {
  const [ann, bob] = [skye.person(), skye.person()];
  await ann.send(ann.document("huge.docx", hugeDocx()));
  t.match((await bob.ask(bob.document("small.txt", "small words"))).text, "small words");
  t.match((await ann.next(60_000)).text, "too much time or memory");
  t.match((await ann.ask(ann.document("next.txt", "next words"))).text, "next words");
});
