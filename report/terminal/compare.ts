import type { Comparison, Finding } from "../../compare/result.ts";
import { count } from "../../harness/format.ts";
import type { ProvenanceChange } from "../../harness/provenance.ts";
import {
  closestSentence,
  coverageSentence,
  doubtedSentence,
  evidenceSentence,
  floorSentence,
  inheritedSentence,
  waiverSentences,
  wrongBlocksSentence,
} from "../sentences.ts";
import { detailLines } from "./detail.ts";
import { lossLines } from "./loss.ts";
import { paint, paragraphs } from "./table.ts";
import { tokenLines } from "./tokens.ts";

const colours = { pass: "green", fail: "red", inconclusive: "yellow" } as const;
const mostFindings = 5;
const mostChanges = 12;

/** Leads with the verdict and the origin. `detail` adds every block's and prompt's figures. */
export function renderComparison(comparison: Comparison, { detail = false } = {}): string {
  const { verdict, summary, findings, tokens, production, coverage, notes, next, provenance } = comparison;
  const failed = verdict === "fail";
  // Behind a wrong block, wrong logprobs are no news.
  const blamed = findings[0]?.verdict === "fail";
  const tokenDetail = (result: Comparison["tokens"]) =>
    !result
      ? []
      : blamed && !detail
        ? tokenLines({ ...result, verdict: "pass", findings: result.findings.slice(0, 1) }, { detail })
        : tokenLines(result, { detail });
  const changes = provenance.map(changeLine);
  const body = [
    ...findingLines(comparison, detail),
    doubtedSentence(comparison),
    inheritedSentence(comparison),
    failed ? undefined : closestSentence(comparison),
    coverageSentence(comparison),
    floorSentence(comparison),
  ];
  const sections = [
    [`${paint(colours[verdict], verdict.toUpperCase().padEnd(4))}  ${summary}`, ...labelled("", body)],
    labelled(
      "waiver",
      (comparison.waivers ?? []).flatMap((waiver) => waiverSentences(waiver)),
    ),
    detail ? detailLines(comparison) : [],
    labelled("loss", lossLines(comparison, detail)),
    [...labelled("tokens", tokenDetail(tokens)), ...labelled("prod", tokenDetail(production))],
    [
      ...labelled(
        "differ",
        detail || changes.length <= mostChanges
          ? changes
          : [...changes.slice(0, mostChanges), `and ${changes.length - mostChanges} more (--verbose)`],
      ),
      ...labelled("note", notes),
      ...labelled("note", !failed && coverage.gaps.length > 0 ? [`not covered: ${coverage.gaps.join("; ")}`] : []),
    ],
    labelled("next", next),
  ];
  return paragraphs(sections);
}

function findingLines(comparison: Comparison, detail: boolean): (string | undefined)[] {
  const { findings, summary } = comparison;
  const [first, ...rest] = findings;
  if (!first) return [];
  const named = ({ place, message }: Finding) => `${place}: ${message}`;
  const lead = summary.includes(first.message) ? undefined : first.verdict === "fail" ? first.message : named(first);
  const news = rest.filter(({ verdict, block }) => !block || verdict === first.verdict);
  // Doubts about whole runs are few, and each matters.
  const shown = news.filter(
    ({ block, message }, at) =>
      !block || detail || (at < mostFindings && (first.verdict === "fail" || message !== first.message)),
  );
  return [
    lead,
    evidenceSentence(first),
    wrongBlocksSentence(comparison),
    ...shown.map(
      (finding) =>
        `  ${named(finding)}${finding.evidence ? `; ${evidenceSentence(finding)?.replace(/ \(.*/, "")}` : ""}`,
    ),
    news.length > shown.length ? `  and ${count(news.length - shown.length, "more finding")} (--verbose)` : undefined,
  ];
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
