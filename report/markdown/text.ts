import { printable } from "../../harness/format.ts";

/** Text from a prompt, token, file or commit, on one line, that renders as itself and mentions or links nothing. */
export function escapeMarkdown(text: string): string {
  return (
    printable(text)
      .replace(/[\\`*_[\]<>|~&$#]|^[-+=]|(?<=^\d+)[.)](?= |$)/g, "\\$&")
      // GitHub finds mentions, issue numbers, links and emoji after it has removed backslashes. A word joiner stops it.
      .replace(/[@#:](?=\S)|www(?=\.)/gi, "$&&#8288;")
  );
}

/** Text as a code span. */
export function code(text: string): string {
  const line = printable(text);
  const ticks = "`".repeat(longestTicks(line) + 1);
  return /^[` ]|[` ]$|^$/.test(line) ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

export function codeBlock(text: string, language = "text"): string {
  const fence = "`".repeat(Math.max(3, longestTicks(text) + 1));
  return `${fence}${language}\n${text.replace(/[^\n]+/g, printable).trimEnd()}\n${fence}`;
}

/** A table whose cells are Markdown already. `right` lists the columns that hold numbers. */
export function markdownTable(header: string[], rows: string[][], right: number[] = []): string {
  // A bare pipe ends a cell even inside a code span.
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replace(/(?<!\\)\|/g, "\\|")).join(" | ")} |`;
  return [header, header.map((_, column) => (right.includes(column) ? "--:" : "---")), ...rows].map(line).join("\n");
}

/** Joins blocks, less the empty ones, into a document. */
export function markdownDocument(blocks: (string | false | undefined)[]): string {
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}
