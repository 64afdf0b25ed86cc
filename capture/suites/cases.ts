import type { CaseFacts } from "../../goldens/run-folder/manifest.ts";
import { GoldensError } from "../../harness/errors.ts";
import { groupBy } from "../../harness/group.ts";
import type { NamedSpec } from "./resolve.ts";
import { variedText } from "./text.ts";

export interface PlannedCase extends CaseFacts {
  promptIds: number[];
}

export type Prompt = string | object[];

export const defaultSteps = 32;

/** No tokenizer packs more characters of the generated text into a token. */
const charactersPerToken = 8;

/** How many positions get a row. The last generated token never does. */
export function rowCount({ promptLength, steps }: CaseFacts): number {
  return promptLength + steps - 1;
}

export function totalRows(cases: CaseFacts[]): number {
  return cases.reduce((sum, planned) => sum + rowCount(planned), 0);
}

export function longestCase(cases: CaseFacts[]): number {
  return cases.reduce((longest, planned) => Math.max(longest, rowCount(planned) + 1), 0);
}

export async function tokenizeCases(
  specs: NamedSpec[],
  encode: (prompts: Prompt[]) => Promise<number[][]>,
  limits: { steps: number; maxLength: number; vocabulary: number },
): Promise<PlannedCase[]> {
  const written = specs.filter(({ ids }) => !ids);
  const prompts = written.map(
    ({ prompt, messages, tokens = 0 }) =>
      prompt ?? messages ?? variedText(tokens, Math.min(tokens, limits.maxLength) * charactersPerToken),
  );
  const encoded = await encode(prompts);
  const idsOf = new Map(written.map((spec, at) => [spec, encoded[at]!.slice(0, spec.tokens)]));
  return specs.map((spec) => {
    const { name, group, warm, crowd, steps = limits.steps } = spec;
    const promptIds = spec.ids ?? idsOf.get(spec)!;
    const length = spec.tokens ?? promptIds.length;
    if (length === 0) throw new GoldensError(`case "${name}" is empty`);
    if (length + steps > limits.maxLength)
      throw new GoldensError(
        `case "${name}" needs ${length} + ${steps} positions, and the engine holds ${limits.maxLength}. Shorten it, or raise max_model_len.`,
      );
    const unknown = promptIds.find((id) => id >= limits.vocabulary);
    if (unknown !== undefined)
      throw new GoldensError(`case "${name}" holds token ${unknown}, but the model has ${limits.vocabulary} tokens`);
    return { name, promptIds, promptLength: promptIds.length, steps, group, warm, crowd };
  });
}

/** The cases that go to the engine together, shortest first, so that a crash on a long one costs the least. */
export function inGroups(cases: PlannedCase[]): PlannedCase[][] {
  const groups = groupBy(cases, (planned) => planned.group ?? planned);
  return [...groups.values()].sort((a, b) => longestCase(a) - longestCase(b));
}
