import { blockName } from "../../goldens/run/block-id.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import { count } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import type { CopyMeasure, Split } from "../measure/copies.ts";
import type { CopyResult, Limit } from "../result.ts";
import type { Problem } from "./doubts.ts";
import { copies as policy, pooling } from "./policy.ts";
import { blamedAmong, pool, type Reading } from "./pool.ts";

export interface CopiedBlock extends BlockId, CopyMeasure {
  /** For the part of its error that repeats. It comes from the formats and the golden alone. */
  limit: Limit;
  /** The noise that needs no 8-bit kernel to explain it. */
  plainNoise: number;
  /** The noise that its kernels' format explains. */
  noiseLimit: number;
}

export interface JudgedCopies {
  result: CopyResult;
  problem?: Problem;
  /** The error that its rows have in a run with no fault: its noise, and what may repeat. */
  usual: number;
  response: number;
  gain: number;
  positions: number;
}

const phases = ["prefill", "decode"] as const;
type Phase = (typeof phases)[number];

const root = (square: number) => Math.sqrt(Math.max(0, square));
const rowsOf = (phase: Phase) => (phase === "decode" ? "decode rows" : "rows");

/** Judges each block by itself, and then the blocks of one kind together, since they share their kernels. */
export function judgeCopies(blocks: CopiedBlock[]): Map<string, JudgedCopies> {
  const judged = new Map(blocks.map((block) => [blockName(block), judgeAlone(block)]));
  const of = (block: BlockId) => judged.get(blockName(block))!;
  for (const kind of groupBy(blocks, ({ site }) => site).values())
    for (const phase of phases) {
      const alike = kind.filter((block) => block.phases[phase]);
      if (alike.length < pooling.fewestLayers) continue;
      const readings = alike.map((block) => readingOf(block.phases[phase]!, block.limit));
      const shared = blamedAmong(readings);
      const together = shared.map((at) => readings[at]!);
      // What prefill rows share is not decode's alone.
      for (const block of shared.map((at) => alike[at]!))
        if (!of(block).problem || (phase === "prefill" && of(block).problem!.patterns.includes("phase")))
          of(block).problem = sharedProblem(block, phase, together);
      for (const block of alike) of(block).problem ??= lostPrecision(block, phase, alike);
      if (phase === "prefill")
        for (const block of alike) of(block).result.sharedFloor = block.limit.value * root(pool(readings).reach);
    }
  return judged;
}

/** In units of the limit's square, less what noise is known to leave. */
function readingOf({ repeating, scatter, noise }: Split, { value }: Limit): Reading {
  return {
    value: (repeating - policy.noiseThatRepeats ** 2 * noise) / value ** 2,
    scatter: Math.max(scatter, policy.leastScatter * noise) / value ** 2,
    noise: noise / value ** 2,
  };
}

/** The smallest repeating error that fails one block. Noise decides only how far that is above the limit. */
function floorOf({ scatter, noise }: Split, limit: Limit): number {
  const unsure = policy.standardErrors * Math.max(scatter, policy.leastScatter * noise);
  return root(limit.value ** 2 + policy.noiseThatRepeats ** 2 * noise + unsure);
}

function judgeAlone(block: CopiedBlock): JudgedCopies {
  const { phases: splits, limit, noiseLimit, broken, response } = block;
  const all = phases.flatMap((phase) => (splits[phase] ? [{ phase, ...splits[phase] }] : []));
  const over = all.find((split) => root(split.repeating) > floorOf(split, limit));
  const noisy = all.find(({ noise, choosing }) => !choosing && root(noise) > noiseLimit);
  const problems: (Problem | false | undefined)[] = [
    broken > 0 && {
      verdict: "fail",
      message: `NaN or infinity in ${count(broken, "row")} of its copies`,
      patterns: ["nan"],
    },
    over &&
      repeats(over.phase, {
        measure: `repeating error of ${over.rows} ${rowsOf(over.phase)}`,
        value: root(over.repeating),
        limit,
      }),
    noisy && tooNoisy(noisy.phase, root(noisy.noise), { value: noiseLimit, source: "what 8-bit kernels explain" }),
  ];
  const shown = over ?? all[0]!;
  // Neither part counts beyond its own limit.
  const healthy = ({ noise, repeating }: Split) =>
    Math.hypot(Math.min(root(noise), noiseLimit), Math.min(root(repeating), limit.value));
  return {
    result: { repeating: root(shown.repeating), noise: root(shown.noise), limit, floor: floorOf(shown, limit) },
    problem: problems.find(Boolean) || undefined,
    usual: Math.max(...all.map(healthy)),
    response,
    gain: block.gain,
    positions: block.positions,
  };
}

function repeats(phase: Phase, evidence: Problem["evidence"]): Problem {
  const message = `an error that repeats in the ${rowsOf(phase)} of every copy, as rounding does not`;
  return { verdict: "fail", message, patterns: phase === "decode" ? ["repeats", "phase"] : ["repeats"], evidence };
}

function tooNoisy(phase: Phase, value: number, limit: Limit): Problem {
  const message = `lost precision: the ${rowsOf(phase)} of its copies are too noisy`;
  return { verdict: "fail", message, patterns: ["lost-precision"], evidence: { measure: "noise", value, limit } };
}

function sharedProblem({ limit }: CopiedBlock, phase: Phase, readings: Reading[]): Problem {
  const measure = `repeating error of ${count(readings.length, "layer")} together`;
  return repeats(phase, { measure, value: limit.value * root(pool(readings).value), limit });
}

/** The layers of a kind share their kernels, so their noise is in step with their response to the dither. */
function lostPrecision(block: CopiedBlock, phase: Phase, alike: CopiedBlock[]): Problem | undefined {
  const share = ({ phases: splits, response }: CopiedBlock) => root(splits[phase]!.noise) / response;
  const usual = alike.map(share).sort((a, b) => a - b)[alike.length >> 1]!;
  const value = root(block.phases[phase]!.noise);
  const limit = Math.max(policy.unlikeOthers * usual * block.response, block.plainNoise);
  return value > limit && !block.phases[phase]!.choosing
    ? tooNoisy(phase, value, { value: limit, source: "what the other layers' noise explains" })
    : undefined;
}
