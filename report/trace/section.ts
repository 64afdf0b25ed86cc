export type Tone = "good" | "warn" | "bad" | "muted";

export type Value =
  | string
  | number
  | { text: string; tone: Tone }
  /** A part of a whole, drawn as a bar. */
  | { bar: number; tone?: Tone }
  /** The name of a kernel or operator, which may run to thousands of characters. */
  | { code: string; length?: number };

/** One part of a report, which the terminal and the page each draw in their own way. */
export interface Section {
  title: string;
  lines?: string[];
  /** A column whose heading starts with `>` is set flush right. */
  header?: string[];
  rows?: Value[][];
  /** The terminal shows only so many rows. */
  terminalRows?: number;
}

export function columnsOf(header: string[] = []): { names: string[]; numeric: number[] } {
  return {
    names: header.map((name) => name.replace(/^>/, "")),
    numeric: header.flatMap((name, column) => (name.startsWith(">") ? column : [])),
  };
}
