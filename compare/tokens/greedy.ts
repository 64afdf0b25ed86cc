import { serverFloor } from "../../goldens/logprobs/generation.ts";
import { keyOf } from "../../goldens/logprobs/top-table.ts";
import { tokens as policy } from "../judge/policy.ts";
import type { AlignedPrompt, Side } from "./align.ts";
import { sum } from "./statistics.ts";

/** A step at which the engine's sampler passed over the best token of its own list. */
export interface Detour {
  step: number;
  /** How far below the best its token was, in nats. */
  behind: number;
}

export function detoursOf({ tokens, logprobs, top, choices, echoed = 0 }: Side): Detour[] {
  const detours: Detour[] = [];
  for (let step = echoed; top && step < tokens.length; step++) {
    const [start, end, choice] = [top.starts[step]!, top.ends[step]!, choices?.[step] ?? tokens[step]];
    const wasEmitted = choice === tokens[step];
    let [best, lowest, own] = [-Infinity, 0, wasEmitted ? logprobs[step]! : -Infinity];
    for (let at = start; at < end; at++) {
      const logprob = top.logprobs[at]!;
      if (logprob > best) best = logprob;
      if (logprob < lowest && logprob > serverFloor) lowest = logprob;
      if (!wasEmitted && logprob > own && keyOf(top, top.codes[at]!) === choice) own = logprob;
    }
    // A token that has no logprob is at best the last of the list.
    const behind = best - (own > serverFloor ? own : lowest);
    if (behind > policy.sampler.tie) detours.push({ step, behind });
  }
  return detours;
}

/**
 * Per prompt, the evidence that both runs were meant to be greedy, in nats: infinite where a run says so, and nothing
 * where one sampled. Otherwise it is how unlikely a sampling golden is to take its best token at every step.
 */
export function greedyEvidence(prompts: AlignedPrompt[]): (number | undefined)[] {
  const unstated = prompts.flatMap(({ golden }) => (golden.decoding ? [] : golden));
  const surprise = ({ logprobs, echoed }: Side) => -sum(Array.from(logprobs).slice(echoed).filter(Number.isFinite));
  // A token with no logprob at all may be damage, so it is no sign of sampling.
  const inferred = unstated.some((golden) => detoursOf(golden).some(({ step }) => golden.logprobs[step]! > serverFloor))
    ? undefined
    : sum(unstated.filter(({ top }) => top).map(surprise));
  return prompts.map(({ golden, candidate }) => {
    const stated = [golden.decoding, candidate?.decoding];
    return stated.includes("sampled") ? undefined : stated.some(Boolean) ? Infinity : inferred;
  });
}
