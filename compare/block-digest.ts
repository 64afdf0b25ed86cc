import type { SampledBlock } from "./judge/yardsticks.ts";
import type { BlockMeasure } from "./measure/block.ts";
import type { RowErrors } from "./measure/row-errors.ts";
import { errorByExpert, type Shown, shownErrors } from "./views.ts";

/** What is kept of a block once it is judged: a seventh of the memory that its rows took. */
export interface BlockDigest extends Pick<BlockMeasure, "facts" | "overlap" | "unmatched" | "unequal" | "hiddenPicks"> {
  levels: SampledBlock["levels"];
  /** Where tokens are selected: whether any row had more than it could pick. */
  ranked?: boolean;
  /** The output's, in a deep layer. */
  errors?: RowErrors;
  shown: Shown;
  byExpert?: (number | null)[];
}

export function digestOf({ measure, output, levels }: SampledBlock): BlockDigest {
  const { facts, overlap, unmatched, unequal, hiddenPicks, choices } = measure;
  return {
    facts,
    overlap,
    unmatched,
    unequal,
    hiddenPicks,
    levels,
    ranked: choices?.kind === "selection" ? !choices.share.every(Number.isNaN) : undefined,
    errors: facts.golden?.inside && measure.output,
    shown: shownErrors(output),
    byExpert: errorByExpert(output, facts.golden?.experts),
  };
}
