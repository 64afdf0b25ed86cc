import { diagnose } from "../diagnose/diagnose.ts";
import { median } from "../measure/statistics.ts";
import type { TensorResult } from "../result.ts";
import { doubt, type Problem } from "./doubts.ts";
import { deriveLimits, type Limits, type Yardsticks } from "./limits.ts";
import type { Sample } from "./sample.ts";
import { judgeTensor } from "./tensor.ts";

/** Doubts a tensor with no copies that passed only because kernels may have been coarser than its rows. */
export async function needsCoarseKernels(
  sample: Sample,
  yardsticks: Yardsticks,
  limits: Limits,
  { error }: TensorResult,
): Promise<Problem | undefined> {
  const { formats, own, peers } = yardsticks;
  if (yardsticks.copies || formats.kernels === formats.rows || limits.fixed) return undefined;
  const unsaid = formats.known
    ? "8-bit kernels would explain it, but so would a fault, and only copies tell them apart"
    : "8-bit kernels would explain it, but the files do not say whether any ran";
  const limit = { value: limits.safe, source: `what ${formats.rows} explains` };
  const plain = {
    ...doubt(`its error has no structure, and ${unsaid}`),
    evidence: { measure: "error", value: error, limit },
  };
  const hasAllowances = sample.excess !== sample.error;
  if (!hasAllowances && error > limits.safe) return plain;

  const strict = deriveLimits({ ...yardsticks, formats: { ...formats, kernels: formats.rows } }, {});
  // A few layers with a longer tail are usual. Such rows in most layers are not.
  const areCommon = median(peers.map(({ worst }) => worst)) > strict.row.value;
  if (!areCommon && limits.typical.value <= limits.safe) return undefined;
  const narrow = areCommon ? strict : { ...limits, typical: strict.typical };
  const { alarm } = judgeTensor(sample, narrow);
  if (!alarm) return own.typical > limits.safe && error > limits.safe ? plain : undefined;
  const { message, patterns } = await diagnose(sample, alarm, narrow);
  if (patterns.join() === "every-row") return plain;
  // No rounding only scales a row, or clears it.
  if (alarm.test === "row" && (patterns.includes("gain") || patterns.includes("zero")))
    return { verdict: "fail", message, patterns, evidence: alarm.evidence };
  return { ...doubt(`${message}; ${unsaid}`), evidence: alarm.evidence };
}
