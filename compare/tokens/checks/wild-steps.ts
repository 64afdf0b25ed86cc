import { count } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { fewerListed, rowsWhere, type ScoredSteps } from "../steps.ts";
import { against, figure, quoted } from "./sentence.ts";

const { unrelated, farOff } = policy.wild;

const kinds = [
  {
    says: ["step predicts something else altogether", "steps predict something else altogether"],
    // Where neither side is sure of anything, KL stays moderate, but the lists have little in common.
    applies: (scored: ScoredSteps, row: number) =>
      scored.kl[row]! > unrelated.kl ||
      scored.largest[row]! > unrelated.largest ||
      (scored.kl[row]! > unrelated.moderateKl &&
        scored.shared[row]! <= unrelated.shared * (fewerListed(scored, row) - unrelated.common)),
    ...unrelated,
  },
  {
    says: [`step has a KL above ${farOff.kl}`, `steps have a KL above ${farOff.kl}`],
    applies: ({ kl }: ScoredSteps, row: number) => kl[row]! > farOff.kl,
    ...farOff,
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
