import type { TokenNoise } from "../../goldens/logprobs/noise.ts";

export type TokenVerdict = "pass" | "fail" | "inconclusive";

export interface TokenFinding {
  kind:
    | "nan"
    | "sampler"
    | "lists"
    | "spelling"
    | "step-shift"
    | "gain"
    | "shift"
    | "error"
    | "kl"
    | "prompt"
    | "stretch"
    | "wild-steps"
    | "tolerance"
    | "exact"
    | "coverage"
    | "control";
  /** What it makes of the verdict. A finding that passes is a note. */
  verdict: TokenVerdict;
  /** One sentence. It can quote prompt names and tokens, so a report must escape it. */
  message: string;
  value?: number;
  limit?: number;
  /** Where the limit came from. */
  source?: string;
  /** The prompts to blame, as indices into `TokenResult.prompts`. */
  prompts?: number[];
}

export interface JudgedMeasure {
  value: number;
  /** Half the width of a 99% interval, taken over prompts. */
  margin: number;
  /** For a gain, the allowed distance from 1. */
  limit: number;
  source: string;
}

export interface TokenPlace {
  prompt: string;
  step: number;
}

/** One token's logprob on each side: null where that side does not list it. */
export interface TokenPair {
  token: string;
  golden: number | null;
  candidate: number | null;
}

export type Flip = "near-tie" | "real";

export interface StepView {
  /** The token that came out on each side; null past that side's end. */
  golden: string | null;
  candidate: string | null;
  /** Null where the step was not scored. */
  kl: number | null;
  flip?: Flip;
  /** What the candidate preferred, where it was forced to emit another token. */
  choice?: string;
  /** The most likely tokens of both sides: at the fork, and at the steps that differ most. */
  top?: TokenPair[];
}

export interface PromptResult {
  name: string;
  verdict: TokenVerdict;
  stepsCompared: number;
  goldenSteps: number;
  /** Null where the candidate lacks this prompt. */
  candidateSteps: number | null;
  /** The first step at which other tokens came out. It is scored; later steps are not. */
  forkStep: number | null;
  meanKl: number | null;
  /** A window of at most 256 steps, for the 32 prompts that differ most. `steps[0]` is step `from`. */
  stream?: { from: number; steps: StepView[] };
}

/** Holds no NaN or infinity, so it survives JSON. Steps count from 0; logprobs are in nats. */
export interface TokenResult {
  verdict: TokenVerdict;
  /** Failures first, the most telling of them at the front. */
  findings: TokenFinding[];
  stepsCompared: number;
  goldenSteps: number;
  /** Set where the ends of the golden's lists were left out: how many entries of each were compared. */
  comparedRanks?: number;
  /** Whether every token and logprob of the golden, up to `comparedRanks`, was compared and is equal. */
  identical: boolean;
  /** The share of compared steps at which both sides prefer the same token. */
  agreement: number | null;
  flips: { nearTie: number; real: number };
  /** KL(golden || candidate) per step, over the listed tokens and the mass outside them. `value` is the mean. */
  kl: (JudgedMeasure & { max: number }) | null;
  /** The root mean square difference of a typical step's logits. */
  error: JudgedMeasure | null;
  /** The candidate's logits over the golden's. Null with no top-k or too few steps. */
  gain: JudgedMeasure | null;
  /** The offset that all the candidate's logprobs share. Null with too few steps. */
  shift: JudgedMeasure | null;
  /** The smallest gain error that would have failed, as a fraction: 0.05 is 5%. */
  smallestGainCaught: number | null;
  /** Up to 10 steps by `weighted`: the larger of a token's two probabilities times its logprob difference. */
  largestDifferences: (TokenPlace & TokenPair & { weighted: number })[];
  firstNaN: (TokenPlace & { side: "golden" | "candidate" }) | null;
  /** In the golden's order. */
  prompts: PromptResult[];
  noise: TokenNoise;
}
