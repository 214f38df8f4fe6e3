import { zipSync } from "fflate";
import t from "tap";
import { startSkye } from "./support/skye.ts";

t.setTimeout(120_000);
const skye = await startSkye(t);

t.test("a document that exhausts its parser holds up nobody else", async (t) => {
  t.setTimeout(90_000);
  const [ann, bob] = [skye.person(), skye.person()];
  const huge = Buffer.alloc(60e6, "<w:p/>");
  huge.write(
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>'.padEnd(120),
  );
  await ann.send(ann.document("huge.docx", zipSync({ "word/document.xml": huge }, { level: 1 })));
  t.match((await bob.ask(bob.document("small.txt", "small words"))).text, "small words");
  t.match((await ann.next(60_000)).text, "too much time or memory");
  t.match((await ann.ask(ann.document("next.txt", "next words"))).text, "next words");
});
