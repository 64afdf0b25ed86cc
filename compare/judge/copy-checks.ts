import { siteName } from "../../goldens/run/block-id.ts";
import type { Run } from "../../goldens/run/run.ts";
import type { Declaration } from "../../harness/declarations.ts";
import { count } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import { type Phase, phases } from "../measure/copies.ts";
import { median } from "../measure/statistics.ts";
import type { Limit, Pattern } from "../result.ts";
import type { Alarm, CheckedBlock } from "./alarm.ts";
import { copies as policy, pooling } from "./policy.ts";
import { blamedAmong, pool } from "./pool.ts";
import { formatsOf } from "./precision.ts";
import { type Copied, readingOf, repeats, root } from "./repeats.ts";
import { checkOwnGain, checkSharedGain } from "./shared-gain.ts";

type Pooled = ReturnType<typeof poolOf>;
type CopyCheck = (block: Copied, phase: Phase, pooled: Pooled) => Alarm | undefined;

/** What prefill rows share is not decode's alone, so it comes first. */
const checks: [CopyCheck, Phase][] = [
  [nonFinite, "prefill"],
  [repeatsAlone, "prefill"],
  [repeatsTogether, "prefill"],
  [repeatsAlone, "decode"],
  [tooNoisy, "prefill"],
  [tooNoisy, "decode"],
  [repeatsTogether, "decode"],
];

/** Adds to each block the first check that its copies fail, and the floor that pooling reached. */
export function checkCopies(blocks: CheckedBlock[]): void {
  const copied = blocks.filter(({ copied }) => copied);
  for (const kind of groupBy(copied, siteName).values()) {
    const all = kind.map(({ copied }) => copied!);
    const pooled = { prefill: poolOf(all, "prefill"), decode: poolOf(all, "decode") };
    for (const { copied, alarms } of kind) {
      const own = checks.filter(([, phase]) => copied!.phases[phase]);
      const alarm = own.map(([check, phase]) => check(copied!, phase, pooled[phase])).find(Boolean);
      if (alarm) alarms.push(alarm);
      copied!.result.sharedFloor = pooled.prefill && pooled.prefill.floor * copied!.result.limit.value;
    }
    checkSharedGain(kind);
    kind.forEach(checkOwnGain);
  }
}

/** What the layers of one kind show together in one phase, since they share their kernels. */
function poolOf(kind: Copied[], phase: Phase) {
  const alike = kind.filter((block) => block.phases[phase]);
  if (alike.length < pooling.fewestLayers) return undefined;
  const readings = alike.map((block) => readingOf(block.phases[phase]!, block.result.limit));
  const blamed = blamedAmong(readings);
  return {
    blamed: new Set(blamed.map((at) => alike[at]!)),
    /** The repeating error of those, and the smallest that all layers together would show, in limits. */
    error: root(pool(blamed.map((at) => readings[at]!)).value),
    floor: root(pool(readings).reach),
    /** The median layer's noise over its response. */
    noise: median(alike.map((block) => root(block.phases[phase]!.noise) / block.response)),
  };
}

const rowsOf = (phase: Phase) => (phase === "decode" ? "decode rows" : "rows");

function alarm(message: string, patterns: Pattern[], evidence?: Alarm["evidence"]): Alarm {
  return { check: "copies", part: "output", words: { message, patterns }, evidence };
}

function nonFinite({ broken }: Copied): Alarm | undefined {
  if (broken === 0) return undefined;
  return { ...alarm(`NaN or infinity in ${count(broken, "row")} of its copies`, ["nan"]), check: "non-finite" };
}

function repeating(phase: Phase, of: string, value: number, limit: Limit, withOtherLayers?: true): Alarm {
  const message = `an error that repeats in the ${rowsOf(phase)} of every copy, as rounding does not`;
  const evidence = { measure: `repeating error of ${of}`, value, limit, withOtherLayers };
  return alarm(message, phase === "decode" ? ["repeats", "phase"] : ["repeats"], evidence);
}

function repeatsAlone({ phases: splits, result: { limit } }: Copied, phase: Phase): Alarm | undefined {
  const split = splits[phase]!;
  if (!repeats(split, limit)) return undefined;
  return repeating(phase, `${split.rows} ${rowsOf(phase)}`, root(split.repeating), limit);
}

function repeatsTogether(block: Copied, phase: Phase, pooled: Pooled): Alarm | undefined {
  if (!pooled?.blamed.has(block)) return undefined;
  const { limit } = block.result;
  return repeating(phase, `${count(pooled.blamed.size, "layer")} together`, pooled.error * limit.value, limit, true);
}

/** More noise than 8 bits explain, or than the other layers' does, which is in step with their response to the dither. */
function tooNoisy(block: Copied, phase: Phase, pooled: Pooled): Alarm | undefined {
  const { noise, choosing } = block.phases[phase]!;
  const likeOthers = Math.max(pooling.unlikeOthers * (pooled?.noise ?? Infinity) * block.response, block.plainNoise);
  const limit = [
    { value: block.noiseLimit, source: "what 8-bit kernels explain" },
    { value: likeOthers, source: "what the other layers' noise explains" },
  ].find(({ value }) => root(noise) > value);
  if (choosing || !limit) return undefined;
  const message = `lost precision: the ${rowsOf(phase)} of its copies are too noisy`;
  const withOtherLayers = limit.value === likeOthers || undefined;
  return alarm(message, ["lost-precision"], { measure: "noise", value: root(noise), limit, withOtherLayers });
}

/** What the candidate rounds to 8 bits although nothing says so, and how noisy that makes it. */
export interface Undeclared {
  part: Declaration;
  noise: number;
}

/** An 8-bit level of noise in most layers. In a few, it is lost precision. */
export function undeclaredNoise(blocks: CheckedBlock[], runs: Run[]): Undeclared | undefined {
  for (const part of ["8bit-activations", "8bit-cache"] as const) {
    const alike = blocks.filter(({ site, copied }) => copied && (site === "attn") === (part === "8bit-cache"));
    const formats = formatsOf(runs, alike[0]?.site);
    const noisy = alike.flatMap(({ copied }) => coarseNoise(copied!) ?? []);
    if (formats.rows === formats.kernels && 2 * noisy.length > alike.length) return { part, noise: median(noisy) };
  }
  return undefined;
}

/** A large fault varies with the dither too, so noise counts only where little of the error repeats. */
function coarseNoise({ phases: splits, response }: Copied): number | undefined {
  const open = phases.flatMap((phase) => splits[phase] ?? []).filter(({ choosing }) => !choosing);
  const { noise = 0, repeating = 0 } = open.sort((a, b) => b.noise - a.noise)[0] ?? {};
  const isCoarse = root(noise) > Math.max(policy.floor, policy.coarseNoise * response);
  return isCoarse && repeating < policy.pureNoise ** 2 * noise ? root(noise) : undefined;
}
