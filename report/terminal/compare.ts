import type { Comparison, Finding } from "../../compare/result.ts";
import { count } from "../../harness/format.ts";
import type { ProvenanceChange } from "../../harness/provenance.ts";
import { causeDetails, causeTitle, mostCauses, rowsSentence } from "../causes.ts";
import {
  closestSentence,
  coverageSentence,
  doubtedSentence,
  evidenceSentence,
  floorSentence,
  inheritedSentence,
  waiverSentences,
} from "../sentences.ts";
import { detailLines } from "./detail.ts";
import { lossLines } from "./loss.ts";
import { paint, paragraphs } from "./table.ts";
import { tokenLines } from "./tokens.ts";

const colours = { pass: "green", fail: "red", inconclusive: "yellow" } as const;
const mostFindings = 5;
const mostChanges = 12;

/** Leads with the verdict and the causes. `detail` adds every finding, and every block's and prompt's figures. */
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
    ...leadLines(comparison, detail),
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
      ...labelled("note", coverage.gaps.length > 0 ? [`not covered: ${coverage.gaps.join("; ")}`] : []),
    ],
    labelled("next", next),
  ];
  return paragraphs(sections);
}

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
  const shown = detail ? causes : causes.slice(0, mostCauses);
  const lines = shown.flatMap((cause) => {
    const own = [cause.message, ...causeDetails(cause, comparison)];
    return causes.length === 1 ? own : [causeTitle(cause, comparison), ...own.map((line) => `  ${line}`)];
  });
  const hidden = causes.length - shown.length;
  return [...lines, hidden > 0 ? `and ${count(hidden, "more fault")} (--verbose)` : undefined];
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
  const hidden = news.length - shown.length;
  return [...shown.map(line), hidden > 0 ? `and ${count(hidden, "more finding")} (--verbose)` : undefined].map(
    (text) => text && (causes.length > 1 ? text : `  ${text}`),
  );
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
