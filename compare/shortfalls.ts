import { count, ranges } from "../harness/format.ts";
import type { Compared } from "./coverage.ts";
import { unsoundControls } from "./judge/controls.ts";
import { listBlocks } from "./list-blocks.ts";
import type { Finding } from "./result.ts";

/** What keeps a comparison from passing although nothing failed. */
export function shortfalls(
  { golden, candidate, layers, blocks, pairs, cases, digests, tokens }: Compared,
  outdated?: string,
): Finding[] {
  const findings: Finding[] = [];
  const doubt = (place: string, message: string) =>
    findings.push({ verdict: "inconclusive", place, message, patterns: [] });
  if (outdated) doubt("the candidate is outdated", outdated);
  for (const message of unsoundControls(golden.manifest?.controls ?? [])) doubt("the golden is unsound", message);
  for (const [place, { manifest }] of [
    ["the golden", golden],
    ["the candidate", candidate],
  ] as const) {
    const { partial } = manifest ?? {};
    if (partial)
      doubt(
        place,
        `it is partial: its engine stopped in case "${partial.case}"${partial.block ? `, after entering ${partial.block}` : ""} (${partial.reason})`,
      );
  }
  const missing = blocks.filter(({ status }) => status === "missing");
  const { scope } = candidate.manifest ?? {};
  // A dump folder with no layer files is more often hooks that did not fire than a choice.
  const tokensByDesign = candidate.blocks.length === 0 && tokens && !/dump/.test(candidate.kind);
  if (missing.length > 0 && !tokensByDesign)
    doubt(
      "the candidate",
      scope?.layers ? `it holds only layers ${ranges(scope.layers)}` : `it lacks ${listBlocks(missing)}`,
    );
  const lacking = golden.cases.length - pairs.length;
  if (digests.length > 0 && lacking > 0 && !(layers && scope?.cases))
    doubt("the candidate", `it lacks ${count(lacking, "case")} of the golden's ${golden.cases.length}`);
  if (candidate.dumpCalls?.layout.guessedPadding && digests.some(({ overlap }) => overlap.shared < overlap.golden))
    doubt(
      "the candidate",
      "it lacks rows, which may be among those taken for padding: save num_actual_tokens in its files",
    );
  // Position 0 at the end of a call looks like padding.
  const unseen = pairs.find(({ promptLength }, at) => promptLength === 1 && cases[at]!.positions === 0);
  if (digests.length > 0 && unseen) doubt(`case "${unseen.name}"`, "its one token was not found among the dumped rows");
  return findings;
}
