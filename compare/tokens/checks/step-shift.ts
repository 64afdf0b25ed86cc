import type { Generation } from "../../../goldens/logprobs/generation.ts";
import { Distribution } from "../distribution.ts";
import type { Limits } from "../limits.ts";
import { logitError } from "../logit-error.ts";
import { fewestSteps, type Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { median } from "../statistics.ts";
import type { Vocabulary } from "../vocabulary.ts";
import { against, figure } from "./sentence.ts";

const sampledPrompts = 64;
/** Few, because healthy runs fork soon. */
const sampledSteps = 12;

/** Finds a candidate whose steps match the golden's neighbouring steps far better than their own. */
export function stepShiftFindings({ prompts }: Measures, vocabulary: Vocabulary, limits: Limits): TokenFinding[] {
  const a = new Distribution(vocabulary);
  const b = new Distribution(vocabulary);
  function errorsAt(lag: number): number[] {
    const errors: number[] = [];
    for (const { golden, candidate } of prompts.slice(0, sampledPrompts)) {
      if (!candidate) continue;
      const end = Math.min(sampledSteps, golden.tokens.length, candidate.tokens.length - lag);
      for (let step = Math.max(0, -lag); step < end; step++) {
        const [own, other] = [listOnly(golden, step), listOnly(candidate, step + lag)];
        errors.push(
          own && other
            ? logitError(a.read(own, 0), b.read(other, 0)).error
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
  const clear = 3 * moved < Math.min(inPlace, median(other)) && moved <= limits.local.value;
  if (best.length < fewestSteps || !clear) return [];
  const message = `the candidate's logprobs come one step ${best === early ? "early" : "late"}: they are off by ${figure(inPlace)} nats in place and by ${figure(moved)} once moved`;
  const limit = { value: 3 * moved, source: "3 times the error once moved" };
  return [against(limit, { kind: "step-shift", verdict: "fail", message, value: inPlace })];
}

/** One step without its emitted token, which may not have moved along with its list. */
function listOnly({ name, top }: Generation, step: number): Generation | undefined {
  const list = top?.[step];
  if (!list || list.keys.length < 2) return undefined;
  return { name, tokens: [list.keys[0]!], logprobs: [list.logprobs[0]!], top: [list] };
}
