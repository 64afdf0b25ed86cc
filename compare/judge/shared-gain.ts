// Weights that were rounded anew repeat, so their limit for a repeating error hides a small gain. But they change each
// layer's gain by chance, and a fault in a kernel changes all of them alike.
import { count } from "../../harness/format.ts";
import { deviation, median } from "../measure/statistics.ts";
import type { CheckedBlock } from "./alarm.ts";
import { apartFromGain } from "./limits.ts";
import { copies, formatLimit, pooling, rows } from "./policy.ts";
import { type Copied, root } from "./repeats.ts";

const source = "what rounding the weights anew explains";

const gainOf = ({ result }: CheckedBlock) => result.output!.gain - 1;

/** The part of the error that does not average out of a gain. In attention that is more than what repeats. */
function lastingError({ site, phases, gain }: Copied): number | undefined {
  return site !== "attn" && phases.prefill ? apartFromGain(root(phases.prefill.repeating), gain.value) : undefined;
}

/** Fails a block for the gain of its copies, in which the rounding of activations averages out. */
export function checkOwnGain({ copied, alarms }: CheckedBlock): void {
  const lasting = copied?.rerounded ? lastingError(copied) : undefined;
  if (!copied || lasting === undefined) return;
  const { gain, noise } = copied;
  const chance = rows.gain.ofNoise * lasting + copies.standardErrors * gain.scatter;
  const value = rows.gain.ofFormat * formatLimit.bfloat16 + noise ** 2 + lasting ** 2 + chance;
  if (!(Math.abs(gain.value) > value)) return;
  alarms.push({
    check: "copies",
    part: "output",
    words: { message: `a gain of ${(1 + gain.value).toFixed(3)} in its copies`, patterns: ["gain", "every-row"] },
    evidence: { measure: "gain error", value: Math.abs(gain.value), limit: { value, source } },
  });
}

/** Fails those blocks of one kind that have a gain which most of them share. */
export function checkSharedGain(kind: CheckedBlock[]): void {
  const alike = kind.filter(({ copied, result }) => copied?.rerounded && result.output?.rows);
  if (alike.length < pooling.fewestLayers) return;
  const gain = median(alike.map(gainOf));
  const noise = median(alike.map((block) => apartFromGain(block.result.output!.error, gainOf(block))));
  const scatter = deviation(Float64Array.from(alike, gainOf));
  const lasting = Math.min(noise, median(alike.map(({ copied }) => lastingError(copied!) ?? noise)));
  const chance = Math.max(rows.gain.ofNoise * lasting, copies.standardErrors * scatter) / Math.sqrt(alike.length);
  const value = rows.gain.ofFormat * formatLimit.bfloat16 + noise ** 2 + chance;
  if (Math.abs(gain) <= value) return;
  const blamed = alike.filter((block) => gainOf(block) / gain > pooling.shareOfGain);
  for (const { alarms } of blamed)
    alarms.push({
      check: "copies",
      part: "output",
      words: { message: `a gain of ${(1 + gain).toFixed(3)} in most layers`, patterns: ["gain", "every-row"] },
      evidence: {
        measure: `gain error of ${count(blamed.length, "layer")} together`,
        value: Math.abs(gain),
        limit: { value, source },
        withOtherLayers: true,
      },
    });
}
