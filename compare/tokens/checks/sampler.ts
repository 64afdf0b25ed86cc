import { tokens as policy } from "../../judge/policy.ts";
import { detoursOf } from "../greedy.ts";
import type { TokenLimits } from "../limits.ts";
import type { MeasuredPrompt, Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { atSteps, gap } from "./at-steps.ts";
import { figure } from "./sentence.ts";

const { beyondChance, coldDetour, forkMultiple } = policy.sampler;

/** Greedy steps at which the candidate's token is neither the best of its own list nor the golden's. */
export function samplerFindings(measures: Measures): TokenFinding[] {
  const spots = measures.prompts.flatMap(({ golden, candidate, steps, forkStep, greedy }, prompt) => {
    if (!candidate || greedy === undefined || [golden.decoding, candidate.decoding].includes("steered")) return [];
    const detours = detoursOf(candidate);
    // A server's own penalties move the golden off its best token too. Then only shared steps say anything.
    const end = detours.length > 0 && detoursOf(golden).length > 0 ? 0 : Infinity;
    const followsGolden = (step: number) =>
      step < (forkStep ?? steps) && (candidate.choices?.[step] ?? candidate.tokens[step]) === candidate.tokens[step];
    return detours
      .filter(({ step }) => !followsGolden(step) && step < end)
      .map(({ step, behind }) => {
        const sure = greedy === Infinity || (greedy + behind > beyondChance && behind > coldDetour);
        return { prompt, step, behind, sure, stated: candidate.decoding !== undefined };
      });
  });
  const verdict = spots.some(({ sure }) => sure) ? "fail" : "inconclusive";
  return atSteps(measures, spots, { kind: "sampler", verdict }, (steps, { behind, stated }) => {
    const doubt = stated ? "" : ". If it was meant to sample, save each response as {request, response}";
    return `the candidate emits a token that is not its own best at ${steps}, where it is ${figure(behind)} nats behind: look at its sampler${doubt}`;
  });
}

/** The steps behind a fork cannot be compared. That is harmless only where a near-tie or sampling caused it. */
export function forkFindings(measures: Measures, limits: TokenLimits): TokenFinding[] {
  const limit = forkMultiple * limits.local.value;
  const forks = measures.prompts.flatMap((own, prompt) =>
    own.forkStep === null || own.greedy === undefined
      ? []
      : { prompt, step: own.forkStep, margin: marginOf(own, measures) },
  );
  const far = forks.filter(({ margin }) => !(margin <= limit));
  return atSteps(measures, far, gap, (steps, { margin }) => {
    const figures = `${figure(margin)} nats apart, limit ${figure(limit)}`;
    return `the tokens fork far from a tie at ${steps} (${figures}), and later steps cannot be compared: replay with forced tokens`;
  });
}

/** How far one side's token leads the other's. In a near-tie the two are also about as likely. */
function marginOf({ golden, candidate, forkStep, to }: MeasuredPrompt, { scored }: Measures): number {
  const lead = scored.step[to - 1] === forkStep ? scored.lead[to - 1] || 0 : 0;
  return Math.max(lead, Math.abs(golden.logprobs[forkStep!]! - candidate!.logprobs[forkStep!]!));
}
