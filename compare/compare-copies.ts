import { sameBlock } from "../goldens/run/block-id.ts";
import type { BlockId, Run } from "../goldens/run/run.ts";
import type { Declaration } from "../harness/declarations.ts";
import { declaring } from "./judge/declare.ts";
import { formatLimit, copies as policy, rows } from "./judge/policy.ts";
import { formatsOf, reroundedIn } from "./judge/precision.ts";
import { type CopiedBlock, type JudgedCopies, judgeCopies } from "./judge/repeats.ts";
import { roundingNoise } from "./judge/rounding.ts";
import { type CopyMeasure, measureCopies, type Split } from "./measure/copies.ts";
import { median } from "./measure/statistics.ts";
import type { Limit } from "./result.ts";

export interface CopyComparison {
  /** By block name. */
  judged: Map<string, JudgedCopies>;
  /** What the candidate rounds to 8 bits although nothing says so, and how noisy that makes it. */
  undeclared?: { part: Declaration; noise: number };
  /** With that declared, so that a fault amid such noise is still found. */
  candidate: Run;
}

type Measured = BlockId & CopyMeasure;

/** Splits the difference of these blocks into what repeats and what does not, and judges both. */
export async function compareCopies(golden: Run, given: Run, blocks: BlockId[]): Promise<CopyComparison> {
  const measured: Measured[] = [];
  for (const id of golden.manifest?.copies && given.manifest?.copies ? blocks : []) {
    const [ours, theirs] = await Promise.all([golden.readBlock(id), given.readBlock(id)]);
    const measure = await measureCopies(ours, theirs, golden.manifest!.copies);
    if (measure) measured.push({ ...id, ...measure });
  }
  const undeclared = undeclaredNoise(measured, [golden, given]);
  const candidate = declaring(given, undeclared && [undeclared.part]);
  const rounding = roundingNoise(golden, candidate)?.blocks ?? [];
  const copied = measured.map((block): CopiedBlock => {
    const shaken = rounding.find((own) => sameBlock(own, block))?.output?.typical ?? 0;
    const plainNoise = Math.max(formatLimit.bfloat16, rows.headroom.typical * shaken);
    const noiseLimit = explained(policy.noise, block);
    return { ...block, plainNoise, noiseLimit, limit: repeatLimit(block, golden, candidate, plainNoise) };
  });
  return { judged: judgeCopies(copied), undeclared, candidate };
}

function repeatLimit(block: Measured, golden: Run, candidate: Run, plainNoise: number): Limit {
  const format = reroundedIn(golden, candidate, block);
  if (!format) return { value: policy.floor, source: "what may repeat with the same weights" };
  const coarse = explained(policy.weights, block) * (format === "4-bit" ? policy.fourBits : 1);
  const value = format === "8-bit" || format === "4-bit" ? coarse : plainNoise;
  return { value, source: `what weights that were rounded anew to ${format} explain` };
}

function explained(shares: typeof policy.noise, { site, response }: Measured): number {
  return Math.max(shares.least, (site === "attn" ? shares.attention : shares.feedForward) * response);
}

/** A large fault varies with the dither too, so noise counts only where little of the error repeats. */
function noiseOf({ phases }: Measured): number {
  const isPure = ({ repeating, noise }: Split) => repeating < policy.pureNoise ** 2 * noise;
  const splits = [phases.prefill ?? [], phases.decode ?? []].flat().filter(({ choosing }) => !choosing);
  const [noisiest] = splits.sort((a, b) => b.noise - a.noise);
  return noisiest && isPure(noisiest) ? Math.sqrt(noisiest.noise) : 0;
}

/** An 8-bit level of noise in most layers. In a few, it is lost precision. */
function undeclaredNoise(measured: Measured[], runs: Run[]): CopyComparison["undeclared"] {
  for (const part of ["8bit-activations", "8bit-cache"] as const) {
    const alike = measured.filter(({ site }) => (site === "attn") === (part === "8bit-cache"));
    const formats = formatsOf(runs, alike[0]?.site);
    const noisy = alike.filter((block) => noiseOf(block) > Math.max(policy.floor, policy.coarseNoise * block.response));
    if (formats.rows === formats.kernels && 2 * noisy.length > alike.length)
      return { part, noise: median(noisy.map(noiseOf)) };
  }
  return undefined;
}
