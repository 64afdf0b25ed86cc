// Weights that were rounded anew repeat, so their limit for a repeating error hides a small gain. But they change each
// layer's gain by chance, and a fault in a kernel changes all of them alike.
import { count } from "../../harness/format.ts";
import { median } from "../measure/statistics.ts";
import type { CheckedBlock } from "./alarm.ts";
import { apartFromGain } from "./limits.ts";
import { copies, formatLimit, pooling, rows } from "./policy.ts";

/** A normal sample's standard deviation over its median deviation. */
const deviations = 1.4826;

const gainOf = ({ result }: CheckedBlock) => result.output!.gain - 1;

/** Fails those blocks of one kind that have a gain which most of them share. */
export function checkSharedGain(kind: CheckedBlock[]): void {
  const alike = kind.filter(({ copied, result }) => copied?.rerounded && result.output?.rows);
  if (alike.length < pooling.fewestLayers) return;
  const gain = median(alike.map(gainOf));
  const noise = median(alike.map((block) => apartFromGain(block.result.output!.error, gainOf(block))));
  const scatter = deviations * median(alike.map((block) => Math.abs(gainOf(block) - gain)));
  const chance = Math.max(rows.gain.ofNoise * noise, copies.standardErrors * scatter) / Math.sqrt(alike.length);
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
        limit: { value, source: "what rounding the weights anew explains" },
        withOtherLayers: true,
      },
    });
}
