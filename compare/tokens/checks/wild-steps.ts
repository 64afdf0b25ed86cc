import { count } from "../../../harness/format.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { fewerListed, type ScoredSteps } from "../steps.ts";
import { placeOf, promptsOf, spotsWhere } from "./at-steps.ts";
import { against, figure } from "./sentence.ts";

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
export function wildStepFindings(measures: Measures): TokenFinding[] {
  const { scored, steps } = measures;
  const findings = kinds.flatMap(({ says, applies, free, every }) => {
    const spots = spotsWhere(measures, (row) => applies(scored, row));
    const [first] = spots;
    if (!first) return [];
    const limit = {
      value: free + Math.floor(steps / every),
      source: `what flipped routes explain in ${count(steps, "step")}`,
    };
    const message = `${count(spots.length, says[0], says[1])}, first ${placeOf(measures, first)} with a KL of ${figure(scored.kl[first.row]!)}`;
    const verdict = spots.length > limit.value ? "fail" : "pass";
    return against(limit, { kind: "wild-steps", verdict, message, value: spots.length, prompts: promptsOf(spots) });
  });
  const best = findings.find(({ verdict }) => verdict === "fail") ?? findings.at(-1);
  return best ? [best] : [];
}
