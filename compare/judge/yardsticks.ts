import { blockName, sameBlock } from "../../goldens/run/block-id.ts";
import type { BlockId, Run, Site } from "../../goldens/run/run.ts";
import type { Noise, NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { keep, quantileAt, worstRow } from "../measure/statistics.ts";
import { inputSlack, outputAllowances } from "./allowances.ts";
import type { BlockCase } from "./block.ts";
import { differingChoices } from "./choices.ts";
import type { TensorCase } from "./examine.ts";
import { rows as policy, pooling, selection } from "./policy.ts";
import { formatsOf, hasCoarseCache } from "./precision.ts";
import type { JudgedCopies } from "./repeats.ts";
import { levelOf, levelWithCache, type Sample, toSample, withoutPadding, worstTenth } from "./sample.ts";

/** A measured block with its allowances made, and how large what remains is. */
export interface SampledBlock {
  measure: BlockMeasure;
  output: Sample;
  arrival?: Sample;
  others: Record<string, Sample>;
  levels: Noise["blocks"][number];
}

/** What a block tells its neighbours of healthy errors. */
export interface Peer {
  /** Only where it is pinned: a free-running block's own error is hidden behind its input's. */
  levels?: SampledBlock["levels"];
  worstPosition?: number;
  /** Where it is not: the median error of its output. */
  freeError?: number;
  others: Record<string, NoiseLevel>;
}

export interface Calibration {
  runs: Run[];
  rounding?: Noise;
  /** Only the sound ones. */
  controls: Noise[];
  /** By block name. */
  copies: Map<string, JudgedCopies>;
}

export function sampleBlock(measure: BlockMeasure, cases: CasePair[], runs: Run[], exact: boolean): SampledBlock {
  const { layer, site, choices } = measure;
  const allowances = outputAllowances(measure);
  const output = toSample(
    measure.output,
    cases,
    exact ? { units: allowances.units, expertsOf: allowances.expertsOf } : allowances,
  );
  const arrival = measure.arrival && toSample(measure.arrival, cases);
  const others = Object.fromEntries(
    Object.entries(measure.others).map(([key, rows]) => [
      key,
      withoutPadding(toSample(rows, cases, { slack: inputSlack(measure, rows) })),
    ]),
  );
  const levels = {
    layer,
    site,
    output: site === "attn" && hasCoarseCache(runs) ? levelWithCache(output, policy.cacheNoise) : levelOf(output),
    arrival: arrival && levelOf(arrival),
    choices: choices && differingChoices(output, choices).differing,
  };
  return { measure, output, arrival, others, levels };
}

/** The blocks of the same kind in the nearest layers. */
export function peersOf<Id extends BlockId>(block: BlockId, all: Id[]): Id[] {
  const distance = ({ layer }: BlockId) => Math.abs(layer - block.layer);
  return all
    .filter(({ layer, site }) => site === block.site && layer !== block.layer)
    .sort((a, b) => distance(a) - distance(b))
    .slice(0, pooling.peers);
}

export function asPeer({ measure, output, others, levels }: SampledBlock): Peer | undefined {
  if (output.judged.length === 0) return undefined;
  if (!measure.pinned) return { freeError: quantileAt(output.error, output.judged, 0.5), others: {} };
  return {
    levels,
    worstPosition: output.position[worstRow(output.aloneExcess, output.judged)],
    others: Object.fromEntries(Object.entries(others).map(([key, rows]) => [key, levelOf(rows)])),
  };
}

export function makeCase(block: SampledBlock, peers: Peer[], calibration: Calibration): BlockCase {
  const { runs, rounding, controls } = calibration;
  const { measure, levels } = block;
  const copies = calibration.copies.get(blockName(measure));
  const figures = (noise: Noise | undefined) => noise?.blocks.find((own) => sameBlock(own, measure));
  const [shaken, healthy] = [figures(rounding), controls.flatMap((control) => figures(control) ?? [])];
  const nearby = peersOf(measure, rounding?.blocks ?? []);
  const edge = (name: "output" | "arrival", sample: Sample): TensorCase => ({
    sample,
    yardsticks: {
      formats: formatsOf(runs, name === "output" ? measure.site : undefined),
      own: levels[name]!,
      rounding: shaken?.[name],
      nearbyRounding: nearby.flatMap((other) => other[name] ?? []),
      // The residual stream is rounded again at every block.
      depth: name === "arrival" ? Math.max(1, measure.layer / policy.deepFrom) : 1,
      ...(name === "output" && measure.site === "attn" && { isAttention: true, tail: worstTenth(sample) }),
      ...(name === "output" && {
        copies,
        gainByChance: copies && gainByChance(sample, copies, measure.site),
        coarseCache: measure.site === "attn" && hasCoarseCache(runs),
      }),
      controls: healthy.flatMap((control) => control[name] ?? []),
      peers: peers.flatMap((peer) => peer.levels?.[name] ?? []),
      freePeers: name === "output" ? peers.flatMap(({ freeError }) => freeError ?? []) : undefined,
    },
  });
  const formats = formatsOf(runs, measure.site);
  const other = (key: string, sample: Sample) =>
    uncalibrated(
      sample,
      runs,
      peers.flatMap(({ others }) => others[key] ?? []),
    );
  return {
    measure,
    copies,
    output: edge("output", block.output),
    arrival: block.arrival && edge("arrival", block.arrival),
    others: Object.fromEntries(Object.entries(block.others).map(([key, sample]) => [key, other(key, sample)])),
    peersWorst: peers.flatMap(({ levels, worstPosition }) =>
      levels?.output ? [{ error: levels.output.worst, position: worstPosition! }] : [],
    ),
    healthyChoices: {
      measured: [shaken, ...healthy].flatMap((noise) => noise?.choices ?? []),
      peers: peers.flatMap(({ levels }) => levels?.choices ?? []),
      explained: copies && (measure.site === "attn" && formats.kernels !== formats.rows ? selection.coarse : 0),
    },
  };
}

/** Rows with much in common round alike, and so share a gain. It is chance as far as copies of such rows lack it. */
function gainByChance({ gain, judged, position }: Sample, copies: JudgedCopies, site: Site): number {
  const early = keep(judged, (row) => position[row]! < copies.positions);
  const unrepeated = Math.min(copies.usual, Math.abs(quantileAt(gain, early, 0.5) - copies.gain));
  return Math.max(unrepeated, site === "attn" ? policy.keysInGain * copies.usual : 0);
}

/** For a tensor of which nothing is known but the runs' formats. */
export function uncalibrated(sample: Sample, runs: Run[], peers: NoiseLevel[] = []): TensorCase {
  const formats = formatsOf(runs, "attn");
  return {
    sample,
    yardsticks: {
      formats,
      own: levelOf(sample),
      nearbyRounding: [],
      depth: 1,
      tail: worstTenth(sample),
      controls: [],
      peers,
    },
  };
}
