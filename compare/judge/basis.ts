import { sameBlock, siteName } from "../../goldens/run/block-id.ts";
import type { BlockId, Run } from "../../goldens/run/run.ts";
import type { Noise } from "../../goldens/run-folder/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { median } from "../measure/statistics.ts";
import { explainedByInput, outputAllowances } from "./allowances.ts";
import type { TensorCase } from "./examine.ts";
import type { Basis } from "./limits.ts";
import { rows as policy, pooling } from "./policy.ts";
import { formatsOf, hasCoarseCache, reroundedIn } from "./precision.ts";
import { copiesOf } from "./repeats.ts";
import { toSample, withoutPadding } from "./sample.ts";

/** What is known of two runs before any row of the candidate is read. */
interface Setting {
  runs: [golden: Run, candidate: Run];
  cases: CasePair[];
  rounding: Noise["blocks"];
  /** Only the sound ones. */
  controls: Noise[];
  exact?: boolean;
  cacheAlike?: boolean;
}

/** A measured block, and what each of its tensors is held against. */
export interface BlockCase {
  measure: BlockMeasure;
  output: TensorCase;
  arrival?: TensorCase;
  others: TensorCase[];
  /** The share of picks that differed in healthy runs. */
  healthyPicks: number[];
}

/** The blocks of the same kind in the nearest layers. */
export function nearestTo<Id extends BlockId>(block: BlockId, all: Id[]): Id[] {
  const distance = ({ layer }: BlockId) => Math.abs(layer - block.layer);
  return all
    .filter((other) => siteName(other) === siteName(block) && other.layer !== block.layer)
    .sort((a, b) => distance(a) - distance(b))
    .slice(0, pooling.nearest);
}

export function caseOf(
  measure: BlockMeasure,
  { runs, cases, rounding, controls, exact, cacheAlike }: Setting,
): BlockCase {
  const { site, layer } = measure;
  const figuresIn = (blocks: Noise["blocks"]) => blocks.find((own) => sameBlock(own, measure));
  const [rounded, healthy] = [figuresIn(rounding), controls.flatMap(({ blocks }) => figuresIn(blocks) ?? [])];
  const nearby = nearestTo(measure, rounding);
  const basisOf = (edge: "output" | "arrival"): Basis => {
    // One worst row is a poor estimate of a tail, so those of the golden's nearby layers count too.
    const worst = Math.max(rounded?.[edge]?.worst ?? 0, median(nearby.flatMap((other) => other[edge]?.worst ?? [])));
    return {
      formats: formatsOf(runs, edge === "output" ? site : undefined),
      rounding: { typical: rounded?.[edge]?.typical ?? 0, worst },
      controls: healthy.flatMap((control) => control[edge] ?? []),
    };
  };

  const copies = copiesOf(measure, reroundedIn(...runs, measure), rounded?.output?.typical ?? 0);
  const attention = site === "attn" ? { softmax: "yes" as const, coarseCache: hasCoarseCache(runs), cacheAlike } : {};
  const allowances = outputAllowances(measure);
  const { units, expertsOf } = allowances;
  return {
    measure,
    output: {
      part: "output",
      sample: {
        ...toSample(measure.output, cases, exact ? { units, expertsOf } : allowances),
        queries: measure.queries,
      },
      basis: { ...basisOf("output"), ...attention, copies, gainByChance: copies?.gainByChance },
    },
    arrival: measure.arrival && {
      part: "input",
      sample: toSample(measure.arrival, cases),
      basis: { ...basisOf("arrival"), depth: Math.max(1, layer / policy.deepFrom) },
    },
    others: Object.entries(measure.others).map(([key, rows]) => ({
      part: "output",
      key,
      sample: withoutPadding(toSample(rows, cases, { explained: explainedByInput(measure, rows) })),
      basis: unknownBasis(runs),
    })),
    healthyPicks: [rounded, ...healthy].flatMap((figures) => figures?.choices ?? []),
  };
}

/** For a tensor of which nothing is known but the runs' formats. */
export function unknownBasis(runs: Run[]): Basis {
  return { formats: formatsOf(runs, "attn"), controls: [], softmax: "maybe" };
}
