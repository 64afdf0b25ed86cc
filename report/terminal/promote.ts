import type { Comparison } from "../../compare/result.ts";
import type { ProvenanceChange } from "../../harness/provenance.ts";
import { shellLine } from "../../harness/shell.ts";
import { terminalText } from "../../harness/terminal.ts";
import { tokenPasses } from "../compare/outline.ts";
import { findingSentence } from "../sentences.ts";
import { tokenSentences } from "../tokens.ts";
import { changeLine, labelled } from "./compare.ts";

export interface Promotion {
  run: string;
  golden: string;
  /** `unchanged`: the run is the golden already. */
  outcome: "promoted" | "dry run" | "unchanged";
  /** What the new golden covers that the old one did not, and the reverse. */
  changes: string[];
  provenance: ProvenanceChange[];
  /** The new golden judged against the old one, or why it could not be. Absent where there was none. */
  numbers?: Comparison | { problem: string };
  /** Where the old golden can now be read. */
  previous?: string;
}

export function renderPromotion({ run, golden, outcome, changes, provenance, numbers, previous }: Promotion): string {
  const heading = {
    promoted: `${run} is now the golden in ${golden}`,
    "dry run": `${run} would become the golden in ${golden}; nothing was changed`,
    unchanged: `${run} is the golden in ${golden} already`,
  }[outcome];
  const lines = [
    heading,
    ...labelled("covers", changes),
    ...labelled("differ", provenance.map(changeLine)),
    ...labelled("values", numbers ? numberLines(numbers) : []),
    ...labelled("kept", [previous]),
    ...labelled("undo", [previous && shellLine(["goldens", "promote", previous, golden])]),
  ];
  return terminalText(lines);
}

/** A comparison's own summary may ask for a replay, which cannot be promoted. */
function summaryOf({ verdict, summary, findings, blocks, tokens }: Comparison): string {
  if (verdict === "pass" || findings[0]?.verdict === "fail") return summary;
  if (tokens?.verdict === "fail") return "the logprobs differ";
  return blocks.some(({ pinned, status }) => !pinned && status !== "missing")
    ? "each golden feeds its blocks its own rows, so only the tokens can be compared"
    : "they do not cover the same";
}

function numberLines(numbers: NonNullable<Promotion["numbers"]>): string[] {
  if ("problem" in numbers) return [`cannot be compared with the old golden's: ${numbers.problem}`];
  const [first] = numbers.findings;
  return [
    `against the old golden, ${numbers.verdict}: ${summaryOf(numbers)}`,
    ...(first?.verdict === "fail" ? [findingSentence(first)] : []),
    ...tokenPasses(numbers)
      .slice(0, 1)
      .flatMap(({ result }) => tokenSentences(result)),
  ];
}
