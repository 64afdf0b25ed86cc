import { sameBlock } from "../../goldens/run/block-id.ts";
import type { BlockId, Run } from "../../goldens/run/run.ts";
import type { Noise, NoiseLevel } from "../../goldens/stored/manifest.ts";
import type { CasePair } from "../align/cases.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { inputSlack, outputAllowances } from "./allowances.ts";
import type { BlockCase } from "./block.ts";
import { differingChoices } from "./choices.ts";
import { type Formats, formatsOf } from "./precision.ts";
import { levelOf, type Sample, toSample } from "./sample.ts";

/** A measured block with its allowances made, and how large what remains is. */
export interface SampledBlock {
  measure: BlockMeasure;
  output: Sample;
  arrival?: Sample;
  others: Record<string, Sample>;
  levels: Noise["blocks"][number];
}

export interface Calibration {
  runs: Run[];
  rounding?: Noise;
  /** Only the sound ones. */
  controls: Noise[];
}

const peerCount = 8;

export function sampleBlock(measure: BlockMeasure, cases: CasePair[], exact: boolean): SampledBlock {
  const { layer, site, choices } = measure;
  const allowances = outputAllowances(measure);
  const output = toSample(
    measure.output,
    cases,
    exact ? { units: allowances.units, experts: allowances.experts } : allowances,
  );
  const arrival = measure.arrival && toSample(measure.arrival, cases);
  const others = Object.fromEntries(
    Object.entries(measure.others).map(([key, rows]) => [
      key,
      toSample(rows, cases, { slack: inputSlack(measure, rows) }),
    ]),
  );
  const levels = {
    layer,
    site,
    output: levelOf(output),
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
    .slice(0, peerCount);
}

/** Only pinned peers count: a free-running block's own error is hidden behind its input's. */
export function makeCase(
  block: SampledBlock,
  peers: SampledBlock[],
  { runs, rounding, controls }: Calibration,
): BlockCase {
  const { measure, levels } = block;
  const figures = (noise: Noise | undefined, id: BlockId) => noise?.blocks.find((own) => sameBlock(own, id));
  const pinnedPeers = peers.filter((peer) => peer.measure.pinned && peer.output.judged.length > 0);
  const [shaken, healthy] = [
    figures(rounding, measure),
    controls.flatMap((control) => figures(control, measure) ?? []),
  ];
  const edge = (name: "output" | "arrival", sample: Sample, own: NoiseLevel, formats: Formats) => ({
    sample,
    yardsticks: {
      formats,
      own,
      rounding: shaken?.[name],
      controls: healthy.flatMap((control) => control[name] ?? []),
      peers: pinnedPeers.flatMap(({ levels: { [name]: level }, measure: peer }) =>
        level ? [{ ...level, rounding: figures(rounding, peer)?.[name] }] : [],
      ),
    },
  });
  const formats = formatsOf(runs, measure.site);
  const other = ([key, sample]: [string, Sample]) => {
    const ofPeers = pinnedPeers.flatMap(({ others }) => (others[key] ? [levelOf(others[key])] : []));
    return [key, { sample, yardsticks: { formats, own: levelOf(sample), controls: [], peers: ofPeers } }];
  };
  return {
    measure,
    output: edge("output", block.output, levels.output!, formats),
    arrival: block.arrival && edge("arrival", block.arrival, levels.arrival!, formatsOf(runs)),
    others: Object.fromEntries(Object.entries(block.others).map(other)),
    healthyChoices: {
      measured: [shaken, ...healthy].flatMap((noise) => noise?.choices ?? []),
      peers: pinnedPeers.flatMap(({ levels: { choices } }) => choices ?? []),
    },
  };
}
