import type { Run, Site } from "../../goldens/run/run.ts";
import type { Noise, NoiseLevel } from "../../goldens/run-folder/manifest.ts";
import { formatLimit, rows as policy } from "./policy.ts";
import { formatsOf } from "./precision.ts";

/** The golden's response to one bfloat16 rounding, scaled to the format that these two runs hold their rows in. */
export function roundingNoise(golden: Run, candidate: Run): Noise | undefined {
  const { rounding } = golden.manifest ?? {};
  const { rows } = formatsOf([golden, candidate]);
  const inner = formatsOf([golden]).rows === "bfloat16" ? { typical: 1, worst: 1 } : policy.innerRoundings;
  const finer = formatLimit[rows] / formatLimit.bfloat16;
  const scaled = (level: NoiseLevel | undefined) =>
    level && { typical: level.typical * inner.typical * finer, worst: level.worst * inner.worst * finer };
  // In an 8-bit golden, a shaken input rounds otherwise, and so moves a typical row by far more than bfloat16 does.
  const withoutKernelNoise = (level: NoiseLevel | undefined, site: Site) => {
    const own = formatsOf([golden], site);
    return level && own.kernels !== own.rows ? { ...level, typical: 0 } : level;
  };
  return (
    rounding && {
      ...rounding,
      blocks: rounding.blocks.map((block) => ({
        ...block,
        output: withoutKernelNoise(scaled(block.output), block.site),
        arrival: scaled(block.arrival),
      })),
    }
  );
}
