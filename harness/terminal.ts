import { printable, spelledOut } from "./format.ts";

/** Stands for ESC in our own colours until the text is whole. No input can know it, so none can set a colour. */
const ownEscape = `\ue000${Math.random().toString(36).slice(2)}\ue000`;

export const hideColours = (text: string): string => text.replaceAll("\x1b", ownEscape);
export const showColours = (text: string): string => text.replaceAll(ownEscape, "\x1b");

// GitHub's runner obeys `::name::` after any indent, and `##[name]` anywhere in a line. Azure's and TeamCity's forms are
// `##vso[` and `##teamcity[`. Buildkite starts a section of its log at `--- `, `+++ ` or `~~~ `, and opens one at `^^^ `.
const command = /^(\s*)(:(?=:))|#(?=#\w*\[)|^([-+~^])(?=\3\3 )/g;

/** Text as one line that neither a terminal nor a CI runner acts on. In JSON the escapes keep a string's value. */
export function safeLine(text: string): string {
  return printable(text).replace(command, (found, indent = "") => indent + spelledOut(found.slice(indent.length)));
}

/** All text for stdout and stderr is joined here, so that only goldens itself starts a line. */
export function terminalText(lines: readonly string[]): string {
  return showColours(lines.map((line) => `${safeLine(line)}\n`).join(""));
}
