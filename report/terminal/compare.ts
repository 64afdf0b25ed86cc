import type { Comparison, Finding } from "../../compare/result.ts";
import { count } from "../../harness/format.ts";
import type { ProvenanceChange } from "../../harness/provenance.ts";
import { faults, mostCauses, rowsSentence } from "../causes.ts";
import { evidenceSentence, gapSentences, reachSentences, waiverSentences } from "../sentences.ts";
import { tokenLines, tokenSentences } from "../tokens.ts";
import { detailLines } from "./detail.ts";
import { lossLines } from "./loss.ts";
import { paint, paragraphs, statusStyle } from "./table.ts";

const mostFindings = 5;
const mostChanges = 12;

/** Leads with the verdict and the causes. `detail` adds every finding, and every block's and prompt's figures. */
export function renderComparison(comparison: Comparison, { detail = false } = {}): string {
  const { verdict, summary, findings, tokens, production, waivers = [], notes, next, provenance } = comparison;
  const tokenDetail = (result: Comparison["tokens"]) => {
    if (!result) return [];
    // Behind a wrong block, wrong logprobs are no news.
    const isBrief = findings[0]?.verdict === "fail" && !detail;
    return isBrief
      ? tokenSentences({ ...result, findings: result.findings.slice(0, 1) })
      : tokenLines(result, { detail });
  };
  const changes = provenance.slice(0, detail ? undefined : mostChanges).map(changeLine);
  const body = [...leadLines(comparison, detail), ...findingLines(comparison, detail), ...reachSentences(comparison)];
  const waived = waivers.flatMap((waiver) => waiverSentences(waiver));
  const sections = [
    [`${paint(statusStyle(verdict), verdict.toUpperCase().padEnd(4))}  ${summary}`, ...labelled("", body)],
    labelled("waiver", waived),
    detail ? detailLines(comparison) : [],
    labelled("loss", lossLines(comparison, detail)),
    [...labelled("tokens", tokenDetail(tokens)), ...labelled("prod", tokenDetail(production))],
    [
      ...labelled("differ", [...changes, more(provenance.length - changes.length, "difference")]),
      ...labelled("note", notes),
      ...labelled("note", gapSentences(comparison)),
    ],
    labelled("next", next),
  ];
  return paragraphs(sections);
}

const more = (hidden: number, noun: string) =>
  hidden > 0 ? `and ${count(hidden, `more ${noun}`)} (--verbose)` : undefined;
const named = ({ place, message }: Finding) => `${place}: ${message}`;

/** The causes, or the first finding where no block is to blame. */
function leadLines(comparison: Comparison, detail: boolean): (string | undefined)[] {
  const { causes, findings, summary } = comparison;
  const [first] = findings;
  if (!first) return [];
  if (causes.length === 0) {
    const lead = summary.includes(first.message) ? undefined : first.verdict === "fail" ? first.message : named(first);
    return [lead, evidenceSentence(first), rowsSentence(first)];
  }
  const most = detail ? Infinity : mostCauses;
  const lines = faults(comparison, most).flatMap((fault) => fault.map((line, at) => (at > 0 ? `  ${line}` : line)));
  return [...lines, more(causes.length - most, "fault")];
}

/** The findings that the lead does not stand for. */
function findingLines({ findings: [first, ...rest], causes }: Comparison, detail: boolean): (string | undefined)[] {
  if (!first) return [];
  const leads = new Set(causes.map(({ place }) => place));
  const news = rest.filter(({ verdict, block, place }) => !block || (verdict === first.verdict && !leads.has(place)));
  // Doubts about whole runs are few, and each matters.
  const shown = news.filter(
    ({ block, message }, at) =>
      !block || detail || (causes.length === 0 && at < mostFindings && message !== first.message),
  );
  const line = (finding: Finding) =>
    [named(finding), evidenceSentence(finding)?.replace(/ \(.*/, ""), rowsSentence(finding)].filter(Boolean).join("; ");
  const lines = [...shown.map(line), more(news.length - shown.length, "finding")];
  return lines.map((text) => text && (causes.length > 1 ? text : `  ${text}`));
}

export function labelled(label: string, lines: (string | undefined)[]): string[] {
  const width = Math.max(6, label.length + 1);
  return lines
    .filter((line) => line !== undefined)
    .map((line, at) => paint("dim", (at === 0 ? label : "").padEnd(width)) + line);
}

export function changeLine({ key, before, after }: ProvenanceChange): string {
  return `${key}: ${shorten(before)} -> ${shorten(after)}`;
}

function shorten(value: string | null): string {
  return value === null ? "unset" : value.length > 60 ? `${value.slice(0, 20)}…${value.slice(-38)}` : value;
}
