/** A fraction as a percentage with two significant digits, or whole digits from 10% up. */
export function percent(fraction: number): string {
  const value = fraction * 100;
  if (!Number.isFinite(value)) return String(value);
  return `${Math.abs(value) >= 10 ? Math.round(value) : Number(value.toPrecision(2))}%`;
}

/** With commas between thousands. `toLocaleString` would spend 20 ms on loading its tables. */
export function grouped(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(amount)} ${amount === 1 ? noun : plural}`;
}

export function byteSize(bytes: number): string {
  const unit = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** unit).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][unit]}`;
}

/** Integers in the form that `--layer` takes: `0-2, 6, 10`. */
export function ranges(values: Iterable<number>): string {
  const spans: [number, number][] = [];
  for (const value of [...new Set(values)].sort((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last && last[1] === value - 1) last[1] = value;
    else spans.push([value, value]);
  }
  return spans.map(([from, to]) => (from === to ? `${from}` : `${from}-${to}`)).join(", ");
}

/** Such as "layer 5" or "layers 0-2, 6". */
export function numbered(noun: string, values: Iterable<number>): string {
  const all = new Set(values);
  return `${noun}${all.size > 1 ? "s" : ""} ${ranges(all)}`;
}

/** The first few of a list, for a message. */
export function someOf(names: Iterable<string>): string {
  const all = [...new Set(names)];
  return all.slice(0, 5).join(", ") + (all.length > 5 ? ` and ${all.length - 5} more` : "");
}

/** Spells out control characters and line breaks, so that text from a prompt, token or file cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, spelledOut);
}

/** A character as JSON escapes it. */
export function spelledOut(character: string): string {
  return character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
