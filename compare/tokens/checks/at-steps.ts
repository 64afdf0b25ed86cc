import { count } from "../../../harness/format.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { rowsWhere } from "../steps.ts";
import { quoted } from "./sentence.ts";

export interface Spot {
  /** An index into the prompts. */
  prompt: number;
  step: number;
}

export const gap = { kind: "coverage", verdict: "inconclusive" } as const;

export const spotAt = ({ scored }: Measures, row: number) => ({
  row,
  prompt: scored.prompt[row]!,
  step: scored.step[row]!,
});

export const spotsWhere = (measures: Measures, applies: (row: number) => boolean) =>
  rowsWhere({ from: 0, to: measures.steps }, applies).map((row) => spotAt(measures, row));

export const placeOf = ({ prompts }: Measures, { prompt, step }: Spot) =>
  `step ${step} of prompt ${quoted(prompts[prompt]!.golden.name)}`;

export const promptsOf = (spots: Spot[]) => [...new Set(spots.map(({ prompt }) => prompt))];

/** One finding for all of these steps, or none. `say` gets "3 steps, first at step 0 of prompt …", and that step. */
export function atSteps<Found extends Spot>(
  measures: Measures,
  spots: Found[],
  finding: Pick<TokenFinding, "kind" | "verdict">,
  say: (steps: string, first: Found) => string,
): TokenFinding[] {
  const [first] = spots;
  if (!first) return [];
  const message = say(`${count(spots.length, "step")}, first at ${placeOf(measures, first)}`, first);
  return [{ ...finding, message, value: spots.length, prompts: promptsOf(spots) }];
}
