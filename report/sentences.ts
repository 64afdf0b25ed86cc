import { listBlocks } from "../compare/list-blocks.ts";
import { overLimit } from "../compare/over-limit.ts";
import type { Comparison, Finding, WaiverResult } from "../compare/result.ts";
import { blockName, byDepth } from "../goldens/run/block-id.ts";
import { count, percent, someOf } from "../harness/format.ts";

/** The sentences that every format of the report shares. They hold users' text, which each format must escape. */

export function evidenceSentence({ evidence }: Finding): string | undefined {
  return evidence && `${overLimit(evidence)} (${evidence.limit.source})`;
}

export function findingSentence(finding: Finding): string {
  return [`${finding.place}: ${finding.message}`, evidenceSentence(finding)].filter(Boolean).join("; ");
}

/** A waiver's state and terms, then what it waived. */
export function waiverSentences(
  { place, state, message, reason, expires, findings }: WaiverResult,
  most = 5,
): string[] {
  return [
    `${state}, ${place}: ${message}`,
    `reason: ${reason} (until ${expires})`,
    ...findings.slice(0, most).map((finding) => `waived: ${findingSentence(finding)}`),
    ...(findings.length > most ? [`and ${count(findings.length - most, "more waived finding")}`] : []),
  ];
}

/** What follows the faults: what else differs, how much room a pass has, and what was checked. */
export function reachSentences(comparison: Comparison): string[] {
  return [doubtedSentence, inheritedSentence, closestSentence, coverageSentence, floorSentence].flatMap(
    (sentence) => sentence(comparison) ?? [],
  );
}

export function gapSentences({ coverage: { gaps } }: Comparison): string[] {
  return gaps.length > 0 ? [`not covered: ${gaps.join("; ")}`] : [];
}

/** An earlier block that is in doubt may be where the fault starts. */
function doubtedSentence({ origin, findings }: Comparison): string | undefined {
  const doubted = findings.flatMap(({ verdict, block, evidence }) =>
    verdict === "inconclusive" && evidence && block && origin && byDepth(block, origin) < 0 ? [block] : [],
  );
  if (doubted.length === 0) return undefined;
  return `before it, ${listBlocks(doubted)} also ${doubted.length > 1 ? "differ" : "differs"}, with too little evidence to blame`;
}

function inheritedSentence({ blocks }: Comparison): string | undefined {
  const inherited = blocks.filter(({ status }) => status === "inherits");
  if (inherited.length === 0) return undefined;
  return `a wrong input may be the only cause of the error in ${count(inherited.length, "block")}: ${listBlocks(inherited)}`;
}

function coverageSentence({
  coverage: { blocks, experts, cases, smallestGain },
  verdict,
  waivers,
  account,
}: Comparison): string | undefined {
  if (blocks.checked === 0) return undefined;
  const share = ({ checked, total }: typeof blocks, noun: string) =>
    checked === total ? count(total, noun) : `${checked} of ${count(total, noun)}`;
  const parts = [
    share(blocks, "block"),
    experts && `${experts.checked} of ${experts.total} experts`,
    share(cases, "case"),
  ];
  const isNarrowed = account.some(({ state }) => state === "left out");
  const reach =
    smallestGain && verdict !== "fail"
      ? `; a gain error of ${percent(smallestGain)} in any ${isNarrowed ? "of these blocks" : "block"}${waivers ? " outside the waivers" : ""} would fail`
      : "";
  return `checked ${parts.filter(Boolean).join(", ")}${reach}`;
}

/** How small an error with no structure these runs rule out. */
function floorSentence({ coverage: { smallestError, identical }, verdict }: Comparison): string | undefined {
  if (!smallestError?.[0] || identical || verdict === "fail") return undefined;
  const floors = smallestError.map(({ kind, alone, shared }) => {
    const together = percent(shared) === percent(alone) ? "" : ` (${percent(shared)} if all have it)`;
    return `${percent(alone)} in one ${kind} block${together}`;
  });
  return `in a short prompt, any systematic error would fail from ${floors.join(", and from ")}`;
}

/** Where the runs' weights were rounded differently: each block's median error, worst first. */
export function losses({ requantized, blocks }: Comparison) {
  return blocks
    .flatMap(({ output, copies, ...id }) =>
      requantized && output && copies ? { name: blockName(id), error: output.error, copies } : [],
    )
    .sort((a, b) => b.error - a.error);
}

export function lossSentence(comparison: Comparison): string | undefined {
  const worst = losses(comparison).map(({ name, error }) => `${name} (${percent(error)})`);
  return worst[0] && `${comparison.requantized} weights lose the most in ${someOf(worst)}`;
}

/** The block that came nearest to its limit, which shows how much room a pass has. */
export function closestSentence({ verdict, blocks, coverage }: Comparison): string | undefined {
  if (verdict === "fail") return undefined;
  if (coverage.identical) return "every compared row is identical";
  const outputs = blocks.flatMap((block) => {
    const { output, status, pinned } = block;
    if (!output || status !== "pass" || !pinned) return [];
    // A tolerance is for every row alike, so the worst one counts.
    const isWorst = output.rowLimit === output.limit.value;
    const error = isWorst ? (output.worst?.error ?? 0) : output.error;
    return [{ block, ...output, error, measure: isWorst ? "worst row's error" : "median error" }];
  });
  const [closest] = outputs.sort(
    (a, b) => b.error / b.limit.value - a.error / a.limit.value || (b.worst?.error ?? 0) - (a.worst?.error ?? 0),
  );
  if (!closest) return undefined;
  if (outputs.every(({ worst }) => worst?.error === 0)) {
    const same = outputs.filter(({ block, setAside }) => block.site !== "head" && setAside === 0).length;
    return same > 0 ? `the output is identical in ${count(same, "block")}` : undefined;
  }
  return `nearest to its limit: ${listBlocks([closest.block])}${closest.block.compiled ? " when compiled" : ""}, ${closest.measure} ${percent(closest.error)}, limit ${percent(closest.limit.value)} (${closest.limit.source})`;
}
