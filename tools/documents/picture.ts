import { Fault } from "../../db/fault.ts";

export interface Picture {
  bytes: Buffer;
  type: "jpeg" | "png";
}

const MAX_PIXELS = 120e6;
/** A photo takes the first. Only grain or noise needs the others, to keep ten pictures a small request. */
const QUALITIES = [85, 55, 30];
const MARKS = {
  png: /^\x89PNG\r\n/,
  jpg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  tiff: /^(II\*\0|MM\0\*)/,
  avif: /^.{4}ftypavif/s,
};

/** The extension of a picture's format, if it is one that can be decoded. */
export function pictureType(bytes: Buffer): string | undefined {
  const head = bytes.toString("latin1", 0, 12);
  return Object.entries(MARKS).find(([, mark]) => mark.test(head))?.[0];
}

/** Upright, within `side` pixels, and without metadata. Transparency turns white unless it is to be kept. */
export async function shrinkPicture(
  bytes: Buffer,
  { side, keepAlpha }: { side: number; keepAlpha?: boolean },
): Promise<Picture> {
  const { default: sharp } = await import("sharp");
  sharp.cache(false);
  const source = sharp(bytes, { limitInputPixels: false, failOn: "error", autoOrient: true });
  const { width, height, hasAlpha } = await source.metadata();
  if (width * height > MAX_PIXELS) throw new Fault(`The picture is over ${MAX_PIXELS / 1e6} megapixels.`);
  source.resize(side, side, { fit: "inside", withoutEnlargement: true });
  if (keepAlpha && hasAlpha) return { type: "png", bytes: await source.png().toBuffer() };
  const flat = source.flatten({ background: "white" });
  let jpeg: Buffer | undefined;
  for (const quality of QUALITIES) {
    if (!jpeg || jpeg.length > (side * side) / 3) jpeg = await flat.jpeg({ quality }).toBuffer();
  }
  return { type: "jpeg", bytes: jpeg! };
}

export function dataUrl({ type, bytes }: Picture): string {
  return `data:image/${type};base64,${bytes.toString("base64")}`;
}
