// GLM-5.2's shape, and the plan that a capture of it would make.
import type { ModelShape } from "../../capture/engine/describe.ts";
import { sampleRows } from "../../capture/plan/budget.ts";
import { coverExperts, type Offer } from "../../capture/plan/cover.ts";
import { widthsOf } from "../../capture/plan/deep.ts";
import { samplePlaces } from "../../capture/plan/positions.ts";
import { defaultSteps, type PlannedCase, rowCount } from "../../capture/suites/cases.ts";
import type { BlockFacts } from "../../goldens/run-folder/manifest.ts";
import { normals } from "../../test/support/logits.ts";

export const shape = {
  layers: 78,
  hidden: 6144,
  vocabulary: 154_880,
  maxLength: 202_752,
  experts: 256,
  expertsPerRow: 8,
  indexTopk: 2048,
  indexQuery: 32 * 128,
  sharesIndexers: true,
  mla: { heads: 64, latent: 512, rope: 64, value: 256 },
} satisfies ModelShape;

export const widths = widthsOf({ kv_cache_dtype: "fp8_ds_mla" });

export const blocks = Array.from({ length: shape.layers }, (_, layer): BlockFacts[] => [
  { layer, site: "attn", indexerLayer: layer < 3 ? layer : layer - ((layer - 2) % 4) },
  layer < 3 ? { layer, site: "mlp" } : { layer, site: "moe", experts: shape.experts, routing: "kernel" },
]).flat();

export function referenceCases(context: number): PlannedCase[] {
  return Object.entries({ prose: 45, code: 70, long: context }).map(([name, promptLength]) => ({
    name,
    promptLength,
    promptIds: Array.from({ length: promptLength }, (_, at) => (at * 7919 + promptLength) % shape.vocabulary),
    steps: defaultSteps,
    schedule: { chunks: [Math.min(2048, promptLength)], cached: 0, recycledPages: 0, batchRows: [1], mixed: false },
  }));
}

/** As many rows per expert as the probe offers. */
const offersPerExpert = 3;

/**
 * The experts of each row in a block's bank. Their loads are log-normal, so that the busiest gets over ten times the
 * mean and the idlest under a thirtieth, and with 256 of them half of all rows are near a tie.
 */
export function bankRouting({ layer, site }: BlockFacts, cases: PlannedCase[]): number[][] {
  if (site !== "moe") return Array.from({ length: sampleRows }, () => []);
  const normal = normals(layer);
  const urn = Array.from({ length: shape.experts }, (_, expert) =>
    Array<number>(Math.ceil(100 * Math.exp(1.2 * normal()))).fill(expert),
  ).flat();
  const draw = () => urn[Math.floor(Math.abs(normal()) * 1e9) % urn.length]!;
  const places = samplePlaces(cases, sampleRows);
  const [offers, reached] = [[] as Offer[], new Int32Array(shape.experts)];
  for (const own of cases)
    for (let position = 0; position < rowCount(own); position++) {
      const experts = new Set<number>();
      while (experts.size < shape.expertsPerRow) experts.add(draw());
      const planned = places.some(([owner, at]) => owner === own && at === position);
      const offered = [...experts].some((expert) => reached[expert]! < offersPerExpert);
      if (offered) for (const expert of experts) reached[expert]!++;
      if (offered || planned) offers.push({ planned, experts: [...experts], nearTie: normal() > 0 });
    }
  return [...coverExperts(offers)].map(({ experts }) => [...experts]);
}
