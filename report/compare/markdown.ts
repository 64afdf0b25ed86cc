import type { Comparison, WaiverResult } from "../../compare/result.ts";
import { count, printable } from "../../harness/format.ts";
import { code, codeBlock, escapeMarkdown, markdownDocument, markdownTable } from "../markdown/text.ts";
import { findingSentence, waiverSentences } from "../sentences.ts";
import { byInterest, promptLine, tokenSentences } from "../tokens.ts";
import {
  diagnosis,
  otherFindings,
  type TokenPass,
  tensorHeader,
  tensorNumbers,
  tensorRows,
  tokenPasses,
} from "./outline.ts";

/** GitHub refuses a comment of over 65,536 characters. No list takes more than `list` of them, and there are 11. */
const most = { list: 4500, sentence: 600, cell: 120, items: 20 };
const marks = { pass: "✅", fail: "❌", inconclusive: "⚠️" };

/** Short enough for a pull request comment, whatever the runs hold. */
export function renderComparisonMarkdown(comparison: Comparison): string {
  const { verdict, summary, causes, waivers = [], golden, candidate, notes, next } = comparison;
  const others = otherFindings(comparison).map((finding) => `${finding.verdict}, ${findingSentence(finding)}`);
  const waived = waivers.toSorted(bySilence).map((waiver) => waiverSentences(waiver, 2));
  return markdownDocument([
    "<!-- goldens compare -->",
    `## ${marks[verdict]} ${verdict.toUpperCase()}: ${text(summary)}`,
    `${code(clip(candidate.location, most.cell))} against the golden ${code(clip(golden.location, most.cell))}`,
    bullets(diagnosis(comparison)),
    next.length > 0 && `Next:\n\n${commands(next)}`,
    others.length > 0 &&
      (causes.length > 0
        ? folded(count(others.length, "more finding"), bullets(others))
        : `### More findings\n\n${bullets(others)}`),
    waived.length > 0 && `### Waivers\n\n${bullets(waived)}`,
    ...tokenPasses(comparison).flatMap(tokenBlocks),
    tensorTable(comparison),
    provenanceTable(comparison),
    notes.length > 0 && `### Notes\n\n${bullets(notes)}`,
  ]);
}

/** Waivers that keep failures from the verdict come first. */
function bySilence(a: WaiverResult, b: WaiverResult): number {
  return b.findings.length - a.findings.length;
}

function tokenBlocks({ name, result }: TokenPass): string[] {
  return [
    `### ${name}: ${result.verdict}`,
    bullets(tokenSentences(result)),
    result.identical
      ? ""
      : folded(count(result.prompts.length, "prompt"), bullets(byInterest(result.prompts).map(promptLine))),
  ];
}

function tensorTable(comparison: Comparison): string | false {
  const order = ["fail", "inconclusive", "waived", "inherits", "pass"];
  const nearness = (row: string[]) => Number.parseFloat(row[3]!) / Number.parseFloat(row[4]!) || 0;
  const rows = tensorRows(comparison).sort(
    (a, b) => order.indexOf(a[1]!) - order.indexOf(b[1]!) || nearness(b) - nearness(a),
  );
  return (
    rows.length > 0 &&
    folded(`${count(rows.length, "tensor")}, the worst first`, table(tensorHeader, rows, tensorNumbers))
  );
}

function provenanceTable({ provenance }: Comparison): string | false {
  const rows = provenance.map(({ key, before, after }) => [key, before ?? "unset", after ?? "unset"]);
  return rows.length > 0 && `### What differs between the runs\n\n${table(["setting", "golden", "candidate"], rows)}`;
}

function commands(lines: string[]): string {
  return fitted(
    lines,
    (line) => clip(printable(line), most.sentence),
    (items) => codeBlock(items.join("\n"), "sh"),
  );
}

function folded(title: string, body: string): string {
  return `<details><summary>${title}</summary>\n\n${body}\n\n</details>`;
}

/** Where an item has several lines, the later ones go under the first. */
function bullets(items: (string | string[])[]): string {
  const draw = (item: string | string[]) => [item].flat().map((line, at) => `${at === 0 ? "" : "  "}- ${text(line)}`);
  return fitted(items, draw, (drawn) => drawn.flat().join("\n"));
}

function table(header: string[], rows: string[][], right?: number[]): string {
  return fitted(
    rows,
    (row) => row.map((cell) => text(cell, most.cell)),
    (cells) => markdownTable(header, cells, right),
  );
}

/** As many of the first items as there is room for, and a count of the rest. */
function fitted<Item, Drawn>(items: Item[], draw: (item: Item) => Drawn, join: (drawn: Drawn[]) => string): string {
  const drawn = items.slice(0, most.items).map(draw);
  while (join(drawn).length > most.list) drawn.pop();
  const rest = items.length - drawn.length;
  return join(drawn) + (rest > 0 ? `\n\nAnd ${rest} more, in the HTML and JSON reports.` : "");
}

function text(value: string, length = most.sentence): string {
  return escapeMarkdown(clip(value, length));
}

function clip(value: string, length: number): string {
  return value.length > length ? `${value.slice(0, length - 1)}…` : value;
}
