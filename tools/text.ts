/** Short files fit many rare code pages by chance, so only those that people still save in compete. */
const ENCODINGS = `utf-8 utf-8-sig utf-16 windows-1250 windows-1251 windows-1252 windows-1253 windows-1254
  windows-1255 windows-1256 koi8-r shift_jis euc-jp euc-kr gb18030 big5`.split(/\s+/);

async function decode(bytes: Uint8Array, hints: (guess: string) => object): Promise<string> {
  const [{ chardet }, { decodeBuffer }] = await Promise.all([
    import("jschardet"),
    import("encoding-sniffer"),
  ]);
  const { encoding } = chardet.detect(bytes, { includeEncodings: ENCODINGS, maxBytes: bytes.length + 1 });
  return decodeBuffer(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), hints(encoding ?? "utf-8"));
}

/** The text of a file as people save it: any common encoding, with or without a byte-order mark. */
export function decodeText(bytes: Uint8Array): Promise<string> {
  return decode(bytes, (guess) => ({ userEncoding: guess }));
}

/** The text of a response, in the charset that its header or its markup declares. */
export function decodeResponse(bytes: Uint8Array, charset: string | undefined): Promise<string> {
  return decode(bytes, (guess) => ({ transportLayerEncodingLabel: charset, defaultEncoding: guess }));
}
