import { keyOf, sliceTable } from "../../../goldens/logprobs/top-table.ts";
import { median } from "../../../harness/select.ts";
import { tokens as policy } from "../../judge/policy.ts";
import type { Side } from "../align.ts";
import type { TokenLimits } from "../limits.ts";
import type { Measures } from "../measure.ts";
import { logitError } from "../measure-step.ts";
import type { TokenFinding } from "../result.ts";
import { against, figure } from "./sentence.ts";

const sampledPrompts = 64;
/** Few, because healthy runs fork soon. */
const sampledSteps = 12;

/** Finds a candidate whose steps match the golden's neighbouring steps far better than their own. */
export function stepShiftFindings({ prompts, joined }: Measures, limits: TokenLimits): TokenFinding[] {
  function errorsAt(lag: number): number[] {
    const errors: number[] = [];
    for (const { golden, candidate } of prompts.slice(0, sampledPrompts)) {
      if (!candidate) continue;
      const end = Math.min(sampledSteps, golden.tokens.length, candidate.tokens.length - lag);
      for (let step = Math.max(0, -lag); step < end; step++) {
        const [own, other] = [listOnly(golden, step), listOnly(candidate, step + lag)];
        errors.push(
          own && other
            ? logitError(joined.read(own, other, 0)).error
            : Math.abs(golden.logprobs[step]! - candidate.logprobs[step + lag]!),
        );
      }
    }
    return errors;
  }

  const inPlace = median(errorsAt(0));
  const [early, late] = [errorsAt(-1), errorsAt(1)];
  const [best, other] = median(early) < median(late) ? [early, late] : [late, early];
  const moved = median(best);
  const clear = policy.stepShift * moved < Math.min(inPlace, median(other)) && moved <= limits.local.value;
  if (best.length < policy.fewestSteps || !clear) return [];
  const message = `the candidate's logprobs come one step ${best === early ? "early" : "late"}: they are off by ${figure(inPlace)} nats in place and by ${figure(moved)} once moved`;
  const limit = { value: policy.stepShift * moved, source: `${policy.stepShift} times the error once moved` };
  return [against(limit, { kind: "step-shift", verdict: "fail", message, value: inPlace })];
}

/** One step without its emitted token, which may not have moved along with its list. */
function listOnly({ name, top }: Side, step: number): Side | undefined {
  const start = top?.starts[step];
  if (!top || start === undefined || top.ends[step]! - start < 2) return undefined;
  const [tokens, logprobs] = [[keyOf(top, top.codes[start]!)], [top.logprobs[start]!]];
  return { name, tokens, logprobs, choices: undefined, top: sliceTable(top, step, step + 1) };
}
