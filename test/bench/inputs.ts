/** Seeded inputs of any size. */
import sharp from "sharp";

let state = 1;
const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
const SYLLABLES = "ka ro mi sun tel va nor li pe das bo gi fu the an wy cha ex or um".split(" ");
const word = () =>
  Array.from({ length: 1 + random() * 3 }, () => SYLLABLES[Math.floor(random() * SYLLABLES.length)]).join("");

export const words = (count) => Array.from({ length: count }, word).join(" ");
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const markdown = (sections) =>
  times(
    sections,
    () => `## ${words(3)}\n\n${words(50)} **${words(2)}**\n\n- ${words(8)}\n- \`${words(3)}\``,
  ).join("\n\n");

export const html = (sections) =>
  `<html><title>${words(4)}</title><body><nav>${times(20, (n) => `<a href="/${n}">${words(1)}</a>`).join("")}</nav><article>${times(
    sections,
    (n) =>
      `<h2>${words(3)}</h2><div><p>${words(60)} <a href="/p${n}">${words(2)}</a> <b>${words(9)}</b></p></div>`,
  ).join("")}</article></body></html>`;

export function photo(megapixels) {
  const height = Math.round(Math.sqrt(megapixels * 750_000));
  const noise = { type: "gaussian", mean: 128, sigma: 8 };
  return sharp({
    create: { width: Math.round((height * 4) / 3), height, channels: 3, background: "grey", noise },
  })
    .jpeg()
    .toBuffer();
}

export function pdf(pages) {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages} /Kids [${times(pages, (page) => `${4 + 2 * page} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ...times(pages, (page) => {
      const text = `BT /F 10 Tf 14 TL 40 800 Td ${times(50, () => `(${words(12)}) '`).join(" ")} ET`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >> /Contents ${5 + 2 * page} 0 R >>`,
        `<< /Length ${text.length} >>\nstream\n${text}\nendstream`,
      ];
    }).flat(),
  ];
  let file = "%PDF-1.4\n";
  const table = objects.map((object, index) => {
    const entry = `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
    return entry;
  });
  const size = objects.length + 1;
  return Buffer.from(
    `${file}xref\n0 ${size}\n0000000000 65535 f \n${table.join("")}trailer\n<< /Size ${size} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF`,
  );
}
