import type { TokenKey } from "../../goldens/logprobs/generation.ts";
import { divergence } from "./divergence.ts";
import type { JoinedStep } from "./joined-step.ts";
import { type Judgement, worstVerdict } from "./judge.ts";
import type { MeasuredPrompt, Measures } from "./measure.ts";
import type { Flip, PromptResult, StepView, TokenFinding, TokenPair, TokenResult } from "./result.ts";
import { meanOf } from "./statistics.ts";
import { largestRows } from "./steps.ts";

const most = { streams: 32, streamSteps: 256, lists: 4, listTokens: 10, differences: 10 };

export function flipOf(lead: number, nearTie: number): Flip | undefined {
  if (Number.isNaN(lead)) return undefined;
  return lead <= nearTie ? "near-tie" : "real";
}

export function promptResults(measures: Measures, judgement: Judgement): PromptResult[] {
  const { prompts, scored } = measures;
  const blame = prompts.map((): TokenFinding[] => []);
  for (const finding of judgement.findings) {
    for (const index of finding.prompts ?? prompts.keys()) blame[index]!.push(finding);
  }
  const results = prompts.map(
    ({ golden, candidate, forkStep, from, to }, index): PromptResult => ({
      name: golden.name,
      verdict: candidate ? worstVerdict(blame[index]!) : "inconclusive",
      stepsCompared: to - from,
      goldenSteps: golden.tokens.length,
      candidateSteps: candidate?.tokens.length ?? null,
      forkStep,
      meanKl: to > from ? meanOf(scored.kl, { from, to }).mean : null,
    }),
  );
  const interest = results.map(({ verdict, meanKl }) => (verdict === "fail" ? 1e6 : 0) + (meanKl ?? 0));
  for (const index of largestRows(interest, most.streams)) {
    results[index]!.stream = streamOf(prompts[index]!, measures, judgement.nearTies[index]!);
  }
  return results;
}

function streamOf(prompt: MeasuredPrompt, measures: Measures, nearTie: number): PromptResult["stream"] {
  const { scored, joined, vocabulary } = measures;
  const { golden, candidate, forkStep, nan } = prompt;
  if (!candidate) return undefined;
  const text = (key: TokenKey | undefined) => (key === undefined ? null : vocabulary.textOf(vocabulary.slotOf(key)));
  const worst = largestRows(scored.kl, most.lists, prompt).flatMap((row) =>
    scored.kl[row]! > 0 ? scored.step[row]! : [],
  );
  const length = Math.max(golden.tokens.length, candidate.tokens.length);
  const focus = nan.candidate ?? forkStep ?? worst[0] ?? 0;
  const from = Math.max(0, Math.min(focus - most.streamSteps / 2, length - most.streamSteps));
  const steps = Array.from(
    { length: Math.min(length, most.streamSteps) },
    (_, at): StepView => ({
      golden: text(golden.tokens[from + at]),
      candidate: text(candidate.tokens[from + at]),
      kl: null,
    }),
  );
  for (let row = prompt.from; row < prompt.to; row++) {
    const step = scored.step[row]!;
    if (step < from || step >= from + steps.length) continue;
    const view = steps[step - from]!;
    view.kl = scored.kl[row]!;
    const flip = flipOf(scored.lead[row]!, nearTie);
    if (flip) {
      view.flip = flip;
      const choice = vocabulary.textOf(joined.read(golden, candidate, step).candidate.choice);
      if (choice !== view.candidate) view.choice = choice;
    }
    if (step === forkStep || worst.includes(step)) view.top = likeliest(joined.read(golden, candidate, step));
  }
  return { from, steps };
}

function likeliest(joined: JoinedStep): TokenPair[] {
  const { golden, candidate, size } = joined;
  const higher = golden.logprobs.subarray(0, size).map((own, at) => Math.max(own, candidate.logprobs[at]!));
  return largestRows(higher, most.listTokens).map((at) => joined.pairAt(at));
}

export function largestDifferences({ prompts, scored, joined }: Measures): TokenResult["largestDifferences"] {
  const rows = largestRows(scored.weighted, most.differences).filter((row) => scored.weighted[row]! > 0);
  return rows.map((row) => {
    const [{ golden, candidate }, step] = [prompts[scored.prompt[row]!]!, scored.step[row]!];
    const { weighted, weightedAt } = divergence(joined.read(golden, candidate!, step));
    return { prompt: golden.name, step, ...joined.pairAt(weightedAt), weighted };
  });
}
