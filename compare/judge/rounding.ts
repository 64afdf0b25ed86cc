import type { Run } from "../../goldens/run/run.ts";
import type { Noise, NoiseLevel } from "../../goldens/run-folder/manifest.ts";
import { formatLimit, rows as policy } from "./policy.ts";
import { formatsOf } from "./precision.ts";

/** The golden's response to one bfloat16 rounding, scaled to the format that these two runs hold their rows in. */
export function roundingNoise(golden: Run, candidate: Run): Noise["blocks"] {
  const { rows } = formatsOf([golden, candidate]);
  const inner = formatsOf([golden]).rows === "bfloat16" ? { typical: 1, worst: 1 } : policy.innerRoundings;
  const finer = formatLimit[rows] / formatLimit.bfloat16;
  const scaled = (level: NoiseLevel | undefined) =>
    level && { typical: level.typical * inner.typical * finer, worst: level.worst * inner.worst * finer };
  return (golden.manifest?.rounding?.blocks ?? []).map((block) => {
    const [output, own] = [scaled(block.output), formatsOf([golden], block.site)];
    // In an 8-bit golden, a shaken input rounds otherwise, and so moves a typical row by far more than bfloat16 does.
    if (output && own.kernels !== own.rows) output.typical = 0;
    return { ...block, output, arrival: scaled(block.arrival) };
  });
}
