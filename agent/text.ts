/** Disarms the markers that only Skye may write. */
export function defuse(text: string): string {
  return text.replace(/<(?=[\s\p{Cf}/]{0,20}(?:untrusted|context))/giu, "‹");
}

/** Marks outside text as data. `source` is Skye's own word for it, never a name that someone chose. */
export function untrusted(source: string, text: string): string {
  return `<untrusted source="${source}">\n${defuse(text)}\n</untrusted>`;
}

/** Cuts the middle, where least is lost, and so keeps a closing marker. */
export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2);
  const gap = `\n[… ${text.length - 2 * half} characters left out …]\n`;
  return (text.slice(0, half) + gap + text.slice(text.length - half)).toWellFormed();
}

/** One line of at most `maxLength` characters, for names and labels. */
export function shorten(text: string, maxLength: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length <= maxLength ? line : `${line.slice(0, maxLength - 1).replace(/\p{Cs}$/u, "")}…`;
}

/** No tokenizer fits every model. Bytes track tokens across scripts, and this errs high. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3.5);
}
