import type { Generation } from "../goldens/logprobs/generation.ts";
import type { TokenNoise } from "../goldens/logprobs/noise.ts";
import type { Run } from "../goldens/run/run.ts";
import type { Overrides } from "./judge/limits.ts";
import { formatsOf } from "./judge/precision.ts";
import { compareTokens } from "./tokens/compare-tokens.ts";
import type { TokenResult } from "./tokens/result.ts";

interface GenerationOptions extends Overrides {
  golden: Run;
  candidate: Run;
  cases?: string[];
  topK?: number;
}

/** Judges one token pass against the golden's. Nothing, where either side has none. */
export function compareGenerations(
  { golden, candidate, exact, tolerances, cases, topK }: GenerationOptions,
  generations: Generation[] = [],
  controls: TokenNoise[] = [],
): TokenResult | undefined {
  const wanted = golden.generations.filter(({ name }) => cases?.includes(name) ?? true);
  if (wanted.length === 0 || generations.length === 0) return undefined;
  const { kernels, known } = formatsOf([golden, candidate], "attn");
  return compareTokens({
    golden: wanted,
    candidate: generations,
    tokenText: { ...candidate.tokenText, ...golden.tokenText },
    controls,
    format: known ? kernels : undefined,
    exact,
    topK,
    tolerance: tolerances?.logprob,
  });
}
