import { count } from "../../../harness/format.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { fewerListed, rowsWhere, type ScoredSteps } from "../steps.ts";
import { against, figure, quoted } from "./sentence.ts";

/** Healthy runs have a wild step now and then, so each kind is allowed `free` times and once in `every` steps. */
const kinds = [
  {
    says: ["step predicts something else altogether", "steps predict something else altogether"],
    // Where neither side is sure of anything, KL stays moderate, but the lists have little in common.
    applies: (scored: ScoredSteps, row: number) =>
      scored.kl[row]! > 6 ||
      scored.largest[row]! > 20 ||
      (scored.kl[row]! > 1 && scored.shared[row]! <= (fewerListed(scored, row) - 5) / 4),
    free: 0,
    every: 1000,
  },
  {
    says: ["step has a KL above 2", "steps have a KL above 2"],
    applies: ({ kl }: ScoredSteps, row: number) => kl[row]! > 2,
    free: 1,
    every: 50,
  },
] as const;

/** A free-running prompt that is wrong forks at once, so one step may be all the evidence there is. */
export function wildStepFindings({ prompts, scored, steps }: Measures): TokenFinding[] {
  const findings = kinds.flatMap(({ says, applies, free, every }) => {
    const found = prompts.flatMap((prompt, index) =>
      rowsWhere(prompt, (row) => applies(scored, row)).map((row) => ({ index, row })),
    );
    const [first] = found;
    if (!first) return [];
    const allowed = free + Math.floor(steps / every);
    const place = `step ${scored.step[first.row]} of prompt ${quoted(prompts[first.index]!.golden.name)}`;
    return against(
      { value: allowed, source: `what flipped routes explain in ${count(steps, "step")}` },
      {
        kind: "wild-steps",
        verdict: found.length > allowed ? "fail" : "pass",
        message: `${count(found.length, says[0], says[1])}, first ${place} with a KL of ${figure(scored.kl[first.row]!)}`,
        value: found.length,
        prompts: [...new Set(found.map(({ index }) => index))],
      },
    );
  });
  const best = findings.find(({ verdict }) => verdict === "fail") ?? findings.at(-1);
  return best ? [best] : [];
}
