import { count } from "../../../harness/format.ts";
import type { Measures } from "../measure.ts";
import type { TokenFinding } from "../result.ts";
import { quoted } from "./sentence.ts";

export interface Spot {
  /** An index into the prompts. */
  prompt: number;
  step: number;
}

/** One finding for all of these steps, or none. `say` gets how many they are, and where the first is. */
export function atSteps<Found extends Spot>(
  { prompts }: Measures,
  spots: Found[],
  finding: Pick<TokenFinding, "kind" | "verdict">,
  say: (amount: string, place: string, first: Found) => string,
): TokenFinding[] {
  const [first] = spots;
  if (!first) return [];
  const place = `step ${first.step} of prompt ${quoted(prompts[first.prompt]!.golden.name)}`;
  const message = say(count(spots.length, "step"), place, first);
  return [{ ...finding, message, value: spots.length, prompts: [...new Set(spots.map(({ prompt }) => prompt))] }];
}
