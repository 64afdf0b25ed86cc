import type { Generation } from "../../goldens/logprobs/generation.ts";

/** Seeded standard normal numbers. */
export function normals(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  const uniform = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return ((state >>> 0) + 0.5) / 2 ** 32;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

export function logSoftmax(logits: number[]): number[] {
  const max = Math.max(...logits);
  const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - max), 0));
  return logits.map((logit) => logit - max - total);
}

export interface Simulation {
  seed?: number;
  prompts?: number;
  steps?: number;
  k?: number;
  /** The standard deviation of the error in each logit. */
  noise?: number;
  noiseSeed?: number;
  edit?: (logits: number[], prompt: number, step: number) => number[];
  /** The run whose tokens are forced. */
  along?: Generation[];
}

/** Greedy runs of a made-up model with 200 tokens. Runs with one `seed` share their logits before noise and edits. */
export function simulate(settings: Simulation = {}): Generation[] {
  const { seed = 1, prompts = 6, steps = 24, k = 20, noise = 0, noiseSeed = 1000, edit, along } = settings;
  const [model, error] = [normals(seed), normals(seed + noiseSeed)];
  return Array.from({ length: prompts }, (_, prompt) => {
    const made = Array.from({ length: steps }, (_, step) => {
      const logits = Array.from({ length: 200 }, () => 4 * model() + noise * error());
      const all = logSoftmax(edit?.(logits, prompt, step) ?? logits);
      const ranked = [...all.keys()].sort((a, b) => all[b]! - all[a]!);
      const token = (along?.[prompt]?.tokens[step] as number) ?? ranked[0]!;
      const keys = [...new Set([token, ...ranked.slice(0, k)])];
      return { token, choice: ranked[0]!, logprob: all[token]!, top: { keys, logprobs: keys.map((id) => all[id]!) } };
    });
    return {
      name: `p${prompt}`,
      promptIds: [prompt, 7],
      tokens: made.map(({ token }) => token),
      logprobs: made.map(({ logprob }) => logprob),
      top: k > 0 ? made.map(({ top }) => top) : undefined,
      choices: along && made.map(({ choice }) => choice),
    };
  });
}

/** A generation written by hand: per step, probabilities by token, with the emitted token first. */
export function written(name: string, ...steps: Record<string, number>[]): Generation {
  const top = steps.map((step) => ({ keys: Object.keys(step), logprobs: Object.values(step).map(Math.log) }));
  return { name, tokens: top.map(({ keys }) => keys[0]!), logprobs: top.map(({ logprobs }) => logprobs[0]!), top };
}
