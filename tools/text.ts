/** The text of a file as people save it: any common encoding, with or without a byte-order mark. */
export async function decodeText(bytes: Uint8Array): Promise<string> {
  const { default: chardet } = await import("chardet");
  return new TextDecoder(chardet.detect(bytes) ?? "utf-8").decode(bytes);
}
