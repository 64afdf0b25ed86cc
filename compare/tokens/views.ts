import type { TokenKey } from "../../goldens/logprobs/generation.ts";
import { Distribution } from "./distribution.ts";
import { type Judgement, worstVerdict } from "./judge.ts";
import type { MeasuredPrompt, Measures, StepMeasure } from "./measure.ts";
import type { Flip, PromptResult, StepView, TokenFinding, TokenPair, TokenResult } from "./result.ts";
import { mean } from "./statistics.ts";
import type { Vocabulary } from "./vocabulary.ts";

const most = { streams: 32, streamSteps: 256, lists: 4, listTokens: 10, differences: 10 };

export function flipOf({ lead }: StepMeasure, nearTie: number): Flip | undefined {
  if (lead === null) return undefined;
  return lead <= nearTie ? "near-tie" : "real";
}

export function promptResults({ prompts }: Measures, judgement: Judgement, vocabulary: Vocabulary): PromptResult[] {
  const blame = prompts.map((): TokenFinding[] => []);
  for (const finding of judgement.findings) {
    for (const index of finding.prompts ?? prompts.keys()) blame[index]!.push(finding);
  }
  const results = prompts.map(
    ({ golden, candidate, forkStep, scored }, index): PromptResult => ({
      name: golden.name,
      verdict: candidate ? worstVerdict(blame[index]!) : "inconclusive",
      stepsCompared: scored.length,
      goldenSteps: golden.tokens.length,
      candidateSteps: candidate?.tokens.length ?? null,
      forkStep,
      meanKl: scored.length > 0 ? mean(scored.map(({ kl }) => kl)) : null,
    }),
  );
  const interest = (index: number) => (results[index]!.verdict === "fail" ? 1e6 : 0) + (results[index]!.meanKl ?? 0);
  for (const index of largest([...prompts.keys()], interest, most.streams)) {
    results[index]!.stream = streamOf(prompts[index]!, judgement.nearTies[index]!, vocabulary);
  }
  return results;
}

function streamOf(prompt: MeasuredPrompt, nearTie: number, vocabulary: Vocabulary): PromptResult["stream"] {
  const { golden, candidate, forkStep, scored, nan } = prompt;
  if (!candidate) return undefined;
  const text = (key: TokenKey | undefined) => (key === undefined ? null : vocabulary.textOf(vocabulary.slotOf(key)));
  const worst = largest(scored, ({ kl }) => kl, most.lists).flatMap(({ kl, step }) => (kl > 0 ? step : []));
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
  const [a, b] = [new Distribution(vocabulary), new Distribution(vocabulary)];
  for (const measure of scored) {
    const view = steps[measure.step - from];
    if (!view) continue;
    view.kl = measure.kl;
    const flip = flipOf(measure, nearTie);
    if (flip) {
      view.flip = flip;
      const choice = vocabulary.textOf(b.read(candidate, measure.step).choice);
      if (choice !== view.candidate) view.choice = choice;
    }
    if (measure.step === forkStep || worst.includes(measure.step)) {
      view.top = likeliest(a.read(golden, measure.step), b.read(candidate, measure.step), vocabulary);
    }
  }
  return { from, steps };
}

function likeliest(a: Distribution, b: Distribution, vocabulary: Vocabulary): TokenPair[] {
  const slots = new Set([...a.slots.subarray(0, a.size), ...b.slots.subarray(0, b.size)]);
  const higher = (slot: number) => Math.max(a.logprobOf(slot) ?? -Infinity, b.logprobOf(slot) ?? -Infinity);
  return largest([...slots], higher, most.listTokens).map((slot) => pairOf(slot, a, b, vocabulary));
}

function pairOf(slot: number, a: Distribution, b: Distribution, vocabulary: Vocabulary): TokenPair {
  return { token: vocabulary.textOf(slot), golden: a.logprobOf(slot), candidate: b.logprobOf(slot) };
}

export function largestDifferences({ prompts }: Measures, vocabulary: Vocabulary): TokenResult["largestDifferences"] {
  const [a, b] = [new Distribution(vocabulary), new Distribution(vocabulary)];
  const found = prompts.flatMap((prompt) =>
    largest(prompt.scored, ({ weighted }) => weighted, most.differences).map((measure) => ({ prompt, measure })),
  );
  return largest(found, ({ measure }) => measure.weighted, most.differences)
    .filter(({ measure }) => measure.weighted > 0)
    .map(({ prompt: { golden, candidate }, measure: { step, weighted, weightedSlot } }) => ({
      prompt: golden.name,
      step,
      ...pairOf(weightedSlot, a.read(golden, step), b.read(candidate!, step), vocabulary),
      weighted,
    }));
}

/** The few largest items in falling order, without sorting the rest. */
function largest<Item>(items: Item[], size: (item: Item) => number, amount: number): Item[] {
  const kept: Item[] = [];
  for (const item of items) {
    let at = kept.length;
    while (at > 0 && size(kept[at - 1]!) < size(item)) at--;
    if (at < amount) kept.splice(at, 0, item);
    if (kept.length > amount) kept.pop();
  }
  return kept;
}
