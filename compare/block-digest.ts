import { idOf } from "../goldens/run/block-id.ts";
import type { Noise } from "../goldens/run-folder/manifest.ts";
import type { Sample } from "./judge/sample.ts";
import { nonFiniteFlags } from "./kernel/measure-rows.ts";
import type { BlockMeasure } from "./measure/block.ts";
import { countFlagged, largest } from "./measure/statistics.ts";
import { errorByExpert, shownErrors } from "./views.ts";

/** What is kept of a block once it is judged: a seventh of the memory that its rows took. */
export type BlockDigest = ReturnType<typeof digestOf>;

export function digestOf(measure: BlockMeasure, output: Sample, levels: Noise["blocks"][number]) {
  const { facts, shortages, state, unequal, reshaped, hiddenPicks, picksUnknown, choices, input, arrival } = measure;
  const tensors = Object.entries({ output: measure.output, input: input ?? arrival, ...measure.others });
  return {
    ...idOf(measure),
    ...{ facts, shortages, state, unequal, reshaped, hiddenPicks, picksUnknown, levels },
    /** Where it ran freely, and both runs hold its input: the largest error of that. */
    worstInput: input && largest(input.error),
    /** Where tokens are selected: whether any row had more than it could pick. */
    ranked: choices?.kind === "selection" ? !choices.share.every(Number.isNaN) : undefined,
    blank: measure.output.blank,
    /** The tensors in which the golden is not finite, so that rows could not be judged. */
    notFinite: tensors.flatMap(([key, rows]) =>
      rows && !state.includes(key) && countFlagged(rows.nonFinite, nonFiniteFlags.golden) > 0 ? key : [],
    ),
    samePicks:
      !choices ||
      !(choices.share.some(Boolean) || choices.digests.differ.includes(1) || choices.weights?.largest.some(Boolean)),
    weightFactor: choices?.weights?.factor,
    /** Only a deep layer is looked at again. */
    errors: facts.golden?.inside && measure.output,
    shown: shownErrors(output),
    byExpert: errorByExpert(output, facts.golden?.experts),
  };
}
